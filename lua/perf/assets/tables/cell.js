// One cell of a table. Long text wraps, and very long text, such as a stack, shows its two ends until it is opened.
import { make } from "../page/dom.js";

const WRAPS_FROM = 20, FOLDS_FROM = 140, HEAD = 45, TAIL = 55; // characters

/** @param {string} text */
function folded(text) {
  const ends = make("span", {}, `${text.slice(0, HEAD)} … ${text.slice(-TAIL)}`);
  return make("details", {}, make("summary", { title: "Show or hide the whole text" }, ends), text);
}

/**
 * @param {{ text: string } & import("./rows.js").Extras} cell
 * @param {boolean} isNumeric
 */
export function cellOf({ text, link, class: kind, title }, isNumeric) {
  const folds = text.length >= FOLDS_FROM && !kind; // a warning is read whole
  const content = link ? make("a", { href: link }, text) : folds ? folded(text) : text;
  const classes = [isNumeric ? "number" : text.length >= WRAPS_FROM && "long", kind].filter(Boolean);
  const element = make("td", {}, content);
  if (classes.length) element.className = classes.join(" ");
  if (title) element.title = title;
  return element;
}
