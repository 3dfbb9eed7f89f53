// The words around the picture: the tooltip, the selection and the legend.
import { make } from "../page/dom.js";
import { formatDuration, formatMoment } from "../page/time.js";
import { holdersOf } from "./links.js";
import { GAP_COLOR } from "./picture.js";

const MOST_HOLDERS = 3, MOST_GAPS = 3, TIP_FRAMES = 6, SWATCH_COLORS = 4;

/**
 * @typedef {import("./model.js").Model} Model
 * @typedef {import("./model.js").Place} Place
 */

/** @param {string[]} colors */
function swatch(colors) {
  const element = make("i"), stripe = 100 / colors.length;
  const stripes = colors.map((color, i) => `${color} ${i * stripe}% ${(i + 1) * stripe}%`);
  element.style.background = colors.length > 1 ? `linear-gradient(90deg, ${stripes.join()})` : colors[0];
  if (colors.length > 1) element.className = "varied";
  return element;
}

/**
 * The colours that a picture has, and no others.
 * @param {Model} model
 * @param {import("./picture.js").Picture} picture
 */
export function legendOf(model, { bars, gaps }) {
  const keys = model.styles.flatMap((style) => {
    const colors = [...bars.colors.get(style) ?? []].sort();
    const name = colors.length > 1 ? `${style.name} (a colour for each)` : style.name;
    return colors.length ? [make("span", {}, swatch(colors.slice(0, SWATCH_COLORS)), name)] : [];
  });
  if (gaps.length) keys.push(make("span", {}, swatch([`${GAP_COLOR}50`]), "gap in the recording"));
  return keys;
}

/**
 * @param {Model} model
 * @param {Place} place
 */
function factsOf(model, place) {
  const { lane: { spans, data }, index } = place, style = model.styleOf(place), detail = model.detailOf(place);
  if (!style) return [];
  const length = spans.length(index), value = spans.values[index];
  const facts = [`${style.name} for ${style.partial ? `${formatDuration(value)} of ` : ""}${formatDuration(length)}`];
  if (detail && !style.queue) facts.push(`${style.detail ?? ""} ${detail.text}`.trim());
  if (data.unit) facts.push(`${value} ${data.unit}`);
  else if (value >= 0 && !style.partial) facts.push(`${style.value ?? ""} ${value}`.trim());
  return [...facts, `at ${formatMoment(spans.starts[index], length)}`];
}

/**
 * Who held what a span waited for, and the stack of the first of those, or else the span's own, leaf first.
 * @param {Model} model
 * @param {Place} place
 * @param {number} mostFrames
 */
function blameOf(model, place, mostFrames) {
  const holders = holdersOf(model, place), lines = [];
  for (const holder of holders.slice(0, MOST_HOLDERS)) {
    const own = holder.place, doing = own && model.detailOf(own)?.text;
    const text = `held by ${holder.label} for ${formatDuration(holder.length)}${doing ? `, in ${doing}` : ""}`;
    lines.push(make("div", {}, text));
  }
  if (holders.length > MOST_HOLDERS) lines.push(make("div", {}, `and by ${holders.length - MOST_HOLDERS} more`));
  const frames = model.detailOf(holders[0]?.place ?? place)?.stack?.split(";").reverse() ?? [];
  if (frames.length > mostFrames) frames.splice(mostFrames, Infinity, "…");
  if (frames.length && holders.length) lines.push(make("div", { className: "aside" }, `Stack of ${holders[0].label}:`));
  if (frames.length) lines.push(make("pre", { className: "stack" }, frames.join("\n")));
  return lines;
}

/**
 * The time that a lane spends in each style, within the selected range or else the view.
 * @param {import("./view.js").View} view
 * @param {import("./model.js").Lane} lane
 */
function sharesOf({ model, stage, range }, { spans, data }) {
  const [from, to] = range.value ?? [stage.from, stage.to], { shares } = spans.coverage(from, to - from, 1);
  const parts = spans.used.flatMap((style, slot) => {
    const [share] = shares[slot], time = `${formatDuration(share * (to - from))} (${(share * 100).toFixed(1)}%)`;
    return share > 0 && !data.unit ? [`${model.styles[style].name} ${time}`] : [];
  });
  return parts.length ? [range.value ? "In the range:" : "In view:", ...parts] : [];
}

/**
 * @param {import("./view.js").View} view
 * @param {Place} place
 */
export function tipOf(view, place) {
  const { model } = view, { lane, time } = place;
  const gaps = model.gapsBetween(time, time).slice(0, MOST_GAPS).map((gap) => gap.text);
  const lines = [lane.title, lane.data.note, ...factsOf(model, place), ...gaps];
  return [
    ...lines.flatMap((line) => line ? [make("div", {}, line)] : []),
    ...blameOf(model, place, TIP_FRAMES),
    ...sharesOf(view, lane).map((line) => make("div", { className: "aside" }, line)),
  ];
}

/**
 * The same where it can be copied, and with the whole stack.
 * @param {import("./view.js").View} view
 * @param {Place} place
 */
export function selectionOf(view, place) {
  const { model } = view, { lane } = place, [heading = "", ...shares] = sharesOf(view, lane);
  const facts = [lane.data.note, ...factsOf(model, place)].filter(Boolean);
  return [
    make("div", {}, make("b", {}, lane.title), ["", ...facts].join(" · ")),
    ...blameOf(model, place, Infinity),
    make("div", { className: "aside" }, `${heading} ${shares.join(" · ")}`),
  ];
}
