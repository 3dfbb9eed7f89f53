// The controls above the graph that are made from the profile or from the address.
import { find, make } from "../page/dom.js";
import { hsl, legendOf } from "./colours.js";
import { sum } from "./profile.js";
import { percent } from "./words.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./scope.js").Scope} Scope
 * @typedef {"focus" | "hide" | "hideBinary"} Rule
 */

const MOST_THREADS = 1000; // a longer list slows the whole page

/** @type {[Rule, string][]} */
const RULES = [["focus", "Focus"], ["hide", "Hidden"], ["hideBinary", "Hidden binary"]];

/**
 * A rule's field of the address has its patterns, one on each line.
 * @param {string} field
 */
export function patternsIn(field) {
  return field.split("\n").filter(Boolean);
}

/**
 * @param {HTMLSelectElement} list
 * @param {Profile} profile
 */
function listThreads(list, profile) {
  const weights = new Map(), total = sum(profile.weights);
  for (let stack = 0; profile.grouped && stack < profile.count; stack++) {
    const { name } = profile.rootOf(stack);
    weights.set(name, (weights.get(name) ?? 0) + profile.weights[stack]);
  }
  list.hidden = !profile.grouped;
  list.add(new Option("All threads", ""));
  for (const [name, weight] of [...weights].sort((a, b) => b[1] - a[1]).slice(0, MOST_THREADS)) {
    list.add(new Option(`${name} (${percent(weight, total)})`, name));
  }
  const unlisted = weights.size - MOST_THREADS;
  if (unlisted > 0) list.add(make("option", { disabled: true }, `and ${unlisted.toLocaleString("en")} lighter ones`));
}

/** @param {Scope} scope */
function describeBase({ compares, profile: { base, baseScale, isGone } }) {
  if (!compares) return `A range of time is shown by itself. Clear it to compare with ${base?.name}.`;
  const scaled = base?.normalize ? `, scaled by ${Number(baseScale.toPrecision(3))} to the same total` : "";
  const gone = isGone.includes(1) ? " Calls that are no longer made stand under [gone], as wide as they were." : "";
  return `Compared with ${base?.name}${scaled}.${gone}`;
}

/**
 * @param {HTMLElement} root
 * @param {Profile} profile
 */
export function fillControls(root, profile) {
  listThreads(find(root, "[name=group]", HTMLSelectElement), profile);
  root.classList.toggle("with-source", Boolean(profile.sources));
  if (!profile.places.some((place) => place.binary)) find(root, "[value=hideBinary]", HTMLOptionElement).remove();
}

/**
 * Says what the colours mean.
 * @param {HTMLElement} root
 * @param {Scope} scope
 */
export function explain(root, scope) {
  const { base, colours } = scope.profile, sentence = find(root, ".base", HTMLElement);
  find(root, ".kinds", HTMLElement).replaceChildren(...legendOf(scope).map((kind) => {
    const key = make("span", {}, kind);
    key.style.background = hsl(colours[kind]);
    return key;
  }));
  sentence.hidden = !base;
  if (base) sentence.textContent = describeBase(scope);
}

/**
 * A button for each rule in force, which takes it back.
 * @param {Record<Rule, string>} fields
 * @param {(rule: Rule, field: string) => void} change
 */
export function ruleButtons(fields, change) {
  return RULES.flatMap(([rule, title]) => patternsIn(fields[rule]).map((pattern, index, all) => make("button", {
    type: "button",
    title: `Take back: ${pattern}`,
    onclick: () => change(rule, all.filter((_, other) => other !== index).join("\n")),
  }, `${title}: ${pattern}`)));
}
