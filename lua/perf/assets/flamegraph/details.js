// The panel beside the graph: the selected function's name, its callers and callees, and its source lines.
import { make } from "../page/dom.js";
import { NO_FUNCTION } from "./profile.js";
import { fileName, patternFor } from "./reshape.js";
import { leavesOf, usageOf } from "./usage.js";
import { amount, change, describe, difference, percent } from "./words.js";

/**
 * @typedef {import("./scope.js").Scope} Scope
 * @typedef {import("./usage.js").Sum} Sum
 * @typedef {import("./usage.js").Usage} Usage
 * @typedef {(Node | string)[]} Row
 *
 * @typedef {object} Actions
 * @property {(func: number) => void} select
 * @property {(rule: "focus" | "hide" | "hideBinary", pattern: string) => void} addRule
 */

const MOST_ROWS = 100, MOST_BINARIES = 3, CONTEXT = 2;

/**
 * @param {string} text
 * @param {() => void} onclick
 * @param {string} name
 */
function button(text, onclick, name) {
  return make("button", { type: "button", name, onclick }, text);
}

/** @param {Row} cells */
function row(cells) {
  return make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
}

/**
 * @param {string} className
 * @param {string[]} headings
 * @param {HTMLElement[]} rows
 */
function list(className, headings, rows) {
  const head = make("tr", {}, ...headings.map((heading) => make("th", {}, heading)));
  return make("div", { className }, make("table", {}, make("thead", {}, head), make("tbody", {}, ...rows)));
}

/**
 * @param {Map<number, Sum>} sums
 * @returns {[[number, Sum][], string]} those that weigh most or changed most, and words for how many, if not all
 */
function heaviest(sums) {
  const all = [...sums].sort(([, a], [, b]) => Math.abs(b.weight - b.base) - Math.abs(a.weight - a.base));
  return [all.slice(0, MOST_ROWS), all.length > MOST_ROWS ? ` (${MOST_ROWS} of ${all.length})` : ""];
}

/**
 * @param {Scope} scope
 * @param {"callers" | "callees" | "hottest"} kind
 * @param {Map<number, Sum>} sums
 * @param {Actions} actions
 */
function functionList({ total, compares, profile: { unit, names } }, kind, sums, actions) {
  const [shown, howMany] = heaviest(sums);
  const rows = shown.map(([func, sum]) => row([
    percent(sum.weight, total), compares ? difference(sum, unit) : amount(sum.weight, unit),
    make("button", { type: "button", title: names[func], onclick: () => actions.select(func) }, names[func]),
  ]));
  const title = { callers: "Callers", callees: "Callees", hottest: compares ? "Most changed" : "Hottest" }[kind];
  const headings = ["Share", compares ? "Change" : kind === "hottest" ? "Self" : "Total", title + howMany];
  return rows.length ? [list(kind, headings, rows)] : [];
}

/**
 * @param {string} unit
 * @param {Map<number, Sum>} sums by line number
 * @param {Record<string, string>} texts by line number
 */
function rowsOfFile(unit, sums, texts) {
  const numbers = new Set(sums.keys());
  for (const line of sums.keys()) {
    for (let near = line - CONTEXT; near <= line + CONTEXT; near++) if (line && near in texts) numbers.add(near);
  }
  return [...numbers].sort((a, b) => a - b).map((line) => {
    const sum = sums.get(line), text = line ? `${String(line).padStart(4)}  ${texts[line] ?? ""}` : "unknown";
    return row([sum ? amount(sum.weight, unit) : "", sum?.self ? amount(sum.self, unit) : "", make("code", {}, text)]);
  });
}

/**
 * @param {Scope} scope
 * @param {Usage["lines"]} lines
 */
function lineList({ profile: { places, unit, sources } }, lines) {
  const [shown, howMany] = heaviest(lines);
  /** @type {Map<string, Map<number, Sum>>} */
  const byFile = new Map();
  for (const [place, sum] of shown) {
    const { file, line } = places[place];
    byFile.set(file, (byFile.get(file) ?? new Map()).set(line, sum));
  }
  if (![...byFile.keys()].some(Boolean)) return [];
  const rows = [...byFile].flatMap(([file, sums]) => {
    const texts = sources?.get(file), remark = file && sources && !texts ? " (could not be read)" : "";
    const heading = make("tr", { className: "file" }, make("td", { colSpan: 3 }, (file || "Unknown file") + remark));
    return [heading, ...rowsOfFile(unit, sums, texts ?? {})];
  });
  return [list("lines", ["Total", "Self", `Lines${howMany}`], rows)];
}

/**
 * @param {Scope} scope
 * @param {number} func
 * @param {Actions} actions
 */
function buttonsFor({ profile: { names, places } }, func, actions) {
  const pattern = patternFor(names[func]);
  const binaries = new Set(places.filter((place) => place.frame.func === func && place.binary).map((p) => p.binary));
  return [
    ...navigator.clipboard ? [button("Copy name", () => navigator.clipboard.writeText(names[func]), "copy")] : [],
    button("Focus", () => actions.addRule("focus", pattern), "focus"),
    button("Hide", () => actions.addRule("hide", pattern), "hide"),
    ...[...binaries].slice(0, MOST_BINARIES).map((path) =>
      button(`Hide ${fileName(path)}`, () => actions.addRule("hideBinary", patternFor(path)), "hideBinary")),
  ];
}

/**
 * @param {Scope} scope
 * @param {number} func
 * @param {Actions} actions
 */
function aboutFunction(scope, func, actions) {
  const { whole, callers, callees, lines } = usageOf(scope, func), { unit } = scope.profile;
  const sentence = `The whole function: ${amount(whole.weight, unit)}, ${percent(whole.weight, scope.total)} of all; `
    + `${amount(whole.self, unit)} in itself${scope.compares ? `; ${change(whole, unit)}` : ""}`;
  return [
    make("p", { className: "whole" }, sentence),
    make("div", { className: "actions" }, ...buttonsFor(scope, func, actions)),
    ...functionList(scope, "callers", callers, actions),
    ...functionList(scope, "callees", callees, actions),
    ...lineList(scope, lines),
  ];
}

/**
 * @param {Scope} scope
 * @param {Actions} actions
 */
function aboutAll(scope, actions) {
  const offer = scope.profile.hasLines ? "callers, callees and source lines" : "callers and callees";
  return [
    make("p", { className: "help muted" }, `Click a frame, or use the arrow keys and Enter, to see its ${offer}.`),
    ...functionList(scope, "hottest", leavesOf(scope), actions),
  ];
}

/**
 * The content of the panel.
 * @param {import("./tree.js").Tree} tree
 * @param {import("./tree.js").Node | undefined} node
 * @param {Actions} actions
 */
export function detailsOf(tree, node, actions) {
  if (!node) return aboutAll(tree.scope, actions);
  const { name, func, kind } = node.frame;
  return [
    make("p", { className: "name" }, name),
    make("p", { className: "frame muted" }, `This frame: ${describe(tree, node).join("; ")}`),
    ...func === NO_FUNCTION || kind === "other" ? [] : aboutFunction(tree.scope, func, actions),
  ];
}
