// Keeps the view in the address, as #NAME=VALUE&..., so that it survives reload and Back and can be passed on.
// A control only changes the address, and a widget only draws what the address says: the two cannot disagree.

const WRITE_EVERY_MS = 120; // browsers ignore a page that changes its address much more often
const GESTURE_GAP_MS = 1000;

/** @type {Set<{ refresh(): void }>} */
const watchers = new Set();
/** @type {Map<string, number>} */
const widgetCounts = new Map();
let fields = read();
let gesture = { names: "", time: 0 };
let pendingWrite = 0;

function read() {
  return new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
}

/** @param {"pushState" | "replaceState"} method */
function write(method) {
  clearTimeout(pendingWrite);
  pendingWrite = 0;
  // In a frame that is given its content, as in a notebook, a bare fragment would be taken as the outer page's.
  history[method](null, "", `${location.href.split("#")[0]}#${fields.toString().replaceAll("%2C", ",")}`);
}

function refreshAll() {
  for (const watcher of watchers) watcher.refresh();
}

/**
 * @param {[string, string | null][]} changes null removes a field
 * @param {boolean} gradual whether it may share a step of the history with the change before it
 */
function changeAddress(changes, gradual) {
  if (changes.every(([name, value]) => fields.get(name) === value)) return;
  const names = gradual ? changes.map(([name]) => name).join() : "", time = performance.now();
  const continues = gradual && names === gesture.names && time - gesture.time < GESTURE_GAP_MS;
  gesture = { names, time };
  if (pendingWrite && !continues) write("replaceState");
  for (const [name, value] of changes) {
    if (value === null) fields.delete(name);
    else fields.set(name, value);
  }
  if (continues) pendingWrite ||= setTimeout(() => write("replaceState"), WRITE_EVERY_MS);
  else write("pushState");
  refreshAll();
}

/**
 * The prefix for a widget's fields: "table." for the first table of a page, "table2." for the second.
 * @param {string} kind
 */
export function prefixFor(kind) {
  const count = (widgetCounts.get(kind) ?? 0) + 1;
  widgetCounts.set(kind, count);
  return `${kind}${count > 1 ? count : ""}.`;
}

/**
 * Anyone can edit an address, so what is not of the default's type counts as absent.
 * @param {string | null} text
 * @param {string | number | boolean} otherwise
 */
function parse(text, otherwise) {
  if (text === null) return otherwise;
  if (typeof otherwise === "boolean") return text === "true";
  if (typeof otherwise === "number") return Number.isFinite(parseFloat(text)) ? parseFloat(text) : otherwise;
  return text;
}

/**
 * One widget's part of the address.
 * @template {Record<string, string | number | boolean>} Values
 */
export class Address {
  /** @type {Map<string, HTMLInputElement | HTMLSelectElement>} */
  #controls = new Map();

  /**
   * @param {string} prefix from `prefixFor`, or "" for fields that the whole page shares
   * @param {Values} defaults the fields; one that has its default is left out of the address
   * @param {(values: Values, before: Values) => void} onChange is not called for the first `values`
   */
  constructor(prefix, defaults, onChange) {
    this.prefix = prefix;
    this.defaults = defaults;
    this.onChange = onChange;
    this.values = this.#read();
    watchers.add(this);
  }

  #read() {
    const entries = Object.entries(this.defaults);
    return /** @type {Values} */ (
      Object.fromEntries(entries.map(([name, otherwise]) => [name, parse(fields.get(this.prefix + name), otherwise)])));
  }

  /**
   * Changes fields, as one step for Back.
   * @param {Partial<Values>} changes
   */
  set(changes) {
    changeAddress(this.#encode(changes), false);
  }

  /**
   * The same for typing or dragging: a run of changes to the same fields is one step.
   * @param {Partial<Values>} changes
   */
  adjust(changes) {
    changeAddress(this.#encode(changes), true);
  }

  /**
   * @param {Partial<Values>} changes
   * @returns {[string, string | null][]}
   */
  #encode(changes) {
    return Object.entries(changes)
      .map(([name, value]) => [this.prefix + name, value === this.defaults[name] ? null : String(value)]);
  }

  /**
   * Ties a text box, a check box or a list to a field, in both directions.
   * @param {keyof Values & string} name
   * @param {HTMLInputElement | HTMLSelectElement} control
   */
  bind(name, control) {
    control.autocomplete = "off"; // or the browser restores it behind our back
    this.#controls.set(name, control);
    this.#updateControls();
    control.addEventListener("input", () => {
      const value = isCheckBox(control) ? control.checked : control.value;
      const changes = /** @type {Partial<Values>} */ ({ [name]: value });
      if (isCheckBox(control) || control instanceof HTMLSelectElement) this.set(changes);
      else this.adjust(changes);
    });
  }

  #updateControls() {
    for (const [name, control] of this.#controls) {
      const value = this.values[name];
      if (isCheckBox(control)) control.checked = value === true;
      else if (control.value !== String(value)) control.value = String(value);
    }
  }

  refresh() {
    const before = this.values, values = this.#read();
    if (Object.keys(values).every((name) => values[name] === before[name])) return;
    this.values = values;
    this.#updateControls();
    this.onChange(values, before);
  }
}

/**
 * @param {HTMLElement} control
 * @returns {control is HTMLInputElement & { type: "checkbox" }}
 */
function isCheckBox(control) {
  return control instanceof HTMLInputElement && control.type === "checkbox";
}

addEventListener("popstate", () => {
  clearTimeout(pendingWrite);
  pendingWrite = 0;
  gesture.names = "";
  fields = read();
  refreshAll();
});

// Following a link to a heading would take the view out of the address.
addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest('a[href^="#"]');
  const id = link instanceof HTMLAnchorElement ? link.hash.slice(1) : "";
  const heading = document.getElementById(id);
  if (!heading || !fields.size || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  write("pushState");
  heading.tabIndex = -1;
  heading.focus();
  heading.scrollIntoView();
});
