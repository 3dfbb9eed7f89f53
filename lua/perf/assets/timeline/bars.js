// Draws spans. A lane with few in view shows each of them. A crowded one shows its wide spans, and for each other
// column of pixels the share of each style, as a stacked bar.
import { inkOn, pixelOf } from "./pen.js";
import { ROW } from "./stage.js";

export const BAR = 16;
const FAINT_BAR = 2, FAINT_TOP = (BAR - FAINT_BAR) / 2, MARK_HEIGHT = 6, MARK_WIDTH = 2;
const PIXELS_PER_SPAN = 3, WIDE = 24, LABELLED_FROM = 44, PADDING = 5;

// For styles that vary by detail. None is like the colour of a thread's state.
const VARIED = [
  "#3d7cc9", "#8468c4", "#1f93a3", "#a8744a", "#56659c", "#b5638f",
  "#5d9bd6", "#6d8494", "#4b50b8", "#7f8c3f", "#7a3e6e",
];

/**
 * @typedef {import("./model.js").Lane} Lane
 * @typedef {import("./model.js").Style} Style
 *
 * @typedef {object} Layer one style of a crowded lane
 * @property {Style} style
 * @property {Float32Array} columns the share that it covers of each
 * @property {(x: number) => number} inkAt a column's pixel
 */

/**
 * @param {Style} style
 * @param {number} detail
 */
function colorOf(style, detail) {
  return style.vary && detail ? VARIED[detail % VARIED.length] : style.color;
}

/**
 * How many pixels each style gets in a column. One that is there at all gets one, from the tallest if need be.
 * @param {Float32Array[]} shares
 * @param {number} x
 * @param {Uint8Array} heights to fill
 */
function stackColumn(shares, x, heights) {
  let sum = 0, top = 0, tallest = 0;
  for (let i = 0; i < shares.length; i++) {
    sum += shares[i][x];
    heights[i] = shares[i][x] > 0 ? Math.max(Math.min(Math.round(sum * BAR), BAR) - top, 1) : 0;
    top += heights[i];
    if (heights[i] > heights[tallest]) tallest = i;
  }
  if (top > BAR) heights[tallest] = Math.max(heights[tallest] - (top - BAR), 1);
}

/**
 * @param {Uint32Array} pixels
 * @param {Layer[]} layers from the bottom
 * @param {number} width
 */
function fillStacks(pixels, layers, width) {
  const shares = layers.map(({ columns }) => columns), heights = new Uint8Array(layers.length);
  for (let x = 0; x < width; x++) {
    stackColumn(shares, x, heights);
    for (let i = 0, row = BAR - 1; i < heights.length; i++) {
      const ink = heights[i] && layers[i].inkAt(x);
      for (let left = heights[i]; left > 0 && row >= 0; left--) pixels[row-- * width + x] = ink;
    }
  }
}

/**
 * A box of one size at each column in which a style occurs.
 * @param {Uint32Array} pixels
 * @param {Layer} layer
 * @param {number} top
 * @param {number} height
 * @param {number} breadth
 */
function fillRows(pixels, { columns, inkAt }, top, height, breadth) {
  const width = columns.length;
  for (let x = 0; x < width; x++)
    for (let row = top; columns[x] > 0 && row < top + height; row++)
      for (let at = x; at < x + breadth && at < width; at++) pixels[row * width + at] = inkAt(x);
}

/** One picture's spans. */
export class Bars {
  /** @type {Map<Style, Set<string>>} the colours that were drawn */
  colors = new Map();
  /** @type {{ lane: Lane, index: number }[]} the spans that were drawn one by one */
  drawn = [];

  /**
   * @param {import("./pen.js").Pen} pen
   * @param {import("./stage.js").Stage} stage
   * @param {import("./model.js").Model} model
   */
  constructor(pen, stage, model) {
    this.pen = pen;
    this.stage = stage;
    this.model = model;
    this.strip = new OffscreenCanvas(stage.plotWidth, BAR);
    this.image = new ImageData(stage.plotWidth, BAR);
  }

  /**
   * @param {Lane} lane
   * @param {number} y
   */
  lane(lane, y) {
    const { stage } = this, [first, end] = lane.spans.between(stage.from, stage.to);
    if (lane.data.unit || end - first > stage.plotWidth / PIXELS_PER_SPAN) {
      for (const index of this.#stack(lane, lane.data.unit ? Infinity : WIDE)) this.#span(lane, index, y);
      return this.#drawStack(y);
    }
    let indices = Array.from({ length: end - first }, (_, i) => first + i);
    // Partial spans may overlap, so they are stacked however few they are.
    if (indices.some((index) => lane.spans.height(index) < 1)) {
      indices = this.#stack(lane, 0);
      this.#drawStack(y);
    }
    // Long spans come first, so that they do not hide the slivers between them, and marked ones last.
    /** @type {(index: number) => number} */
    const layer = (index) =>
      this.model.styleOf({ lane, index })?.mark ? 2 : Number(lane.spans.length(index) < stage.timePerPixel);
    for (const index of indices.sort((a, b) => layer(a) - layer(b))) this.#span(lane, index, y);
  }

  /**
   * @param {Style} style
   * @param {string} color
   */
  #use(style, color) {
    this.colors.set(style, (this.colors.get(style) ?? new Set()).add(color));
  }

  /**
   * @param {Lane} lane
   * @param {number} index
   * @param {number} y
   */
  #span(lane, index, y) {
    const { spans } = lane, style = this.model.styles[spans.styles[index]], detail = spans.details[index];
    const [left, right] = edges(this.stage, { lane, index }), width = right - left;
    if (style.faint && width < 1) return;
    const color = colorOf(style, detail);
    const height = style.faint ? FAINT_BAR : BAR, top = y + (ROW - height) / 2;
    const least = style.mark ? MARK_WIDTH : 1;
    if (width < least) this.pen.box(color, Math.min(Math.floor(left), this.stage.width - least), top, least, height);
    else this.pen.box(color, left, top, width > 4 ? width - 0.5 : width, height);
    this.#use(style, color);
    this.drawn.push({ lane, index });
    if (width < LABELLED_FROM || style.faint) return;
    const label = this.#label(lane, index, style);
    this.pen.text(inkOn(color), label, left + PADDING, y + ROW / 2 + 0.5, width - 2 * PADDING);
  }

  /**
   * @param {Lane} lane
   * @param {number} index
   * @param {Style} style
   */
  #label(lane, index, style) {
    const detail = this.model.detailOf({ lane, index }), value = lane.spans.values[index];
    if (detail && !style.arrow && !style.queue) return detail.text;
    return value >= 0 && !style.partial ? `${style.value ?? ""} ${value}`.trim() : style.name;
  }

  /**
   * Where a style varies, a column has the colour of the span in its middle.
   * @param {Lane} lane
   * @param {Style} style
   * @returns {Layer["inkAt"]}
   */
  #inks({ spans }, style) {
    const { from, timePerPixel } = this.stage, { styles } = this.model;
    /** @type {number[]} by the place in VARIED, from 1 */
    const inks = [];
    return (x) => {
      const index = style.vary ? spans.nearest(from + (x + 0.5) * timePerPixel, timePerPixel) : -1;
      const detail = index >= 0 && styles[spans.styles[index]].vary ? spans.details[index] : 0;
      const place = detail && detail % VARIED.length + 1;
      if (inks[place] === undefined) {
        this.#use(style, colorOf(style, detail));
        inks[place] = pixelOf(colorOf(style, detail));
      }
      return inks[place];
    };
  }

  /**
   * Fills the image with stacked bars. Writing pixels is many times faster than a rectangle for each.
   * @param {Lane} lane
   * @param {number} wide the pixels from which a span is left out
   * @returns {number[]} those spans
   */
  #stack(lane, wide) {
    const { stage, image } = this, { spans } = lane, { width } = image;
    const { shares, wideSpans } = spans.coverage(stage.from, stage.timePerPixel, width, wide);
    const layers = spans.used.map((number, slot) => ({ style: this.model.styles[number], columns: shares[slot] }))
      .filter(({ columns }) => columns.some((share) => share > 0))
      .map((layer) => ({ ...layer, inkAt: this.#inks(lane, layer.style) }));
    const pixels = new Uint32Array(image.data.buffer).fill(0);
    for (const layer of layers) if (layer.style.faint) fillRows(pixels, layer, FAINT_TOP, FAINT_BAR, 1);
    fillStacks(pixels, layers.filter(({ style }) => !style.faint), width);
    for (const layer of layers) if (layer.style.mark) fillRows(pixels, layer, 0, MARK_HEIGHT, MARK_WIDTH);
    return wideSpans;
  }

  /** @param {number} y */
  #drawStack(y) {
    this.strip.getContext("2d")?.putImageData(this.image, 0, 0);
    this.pen.context.imageSmoothingEnabled = false;
    this.pen.context.drawImage(this.strip, this.stage.labelWidth, y + (ROW - BAR) / 2);
  }
}

/**
 * A span's left and right, no further out than just beyond the plot.
 * @param {import("./stage.js").Stage} stage
 * @param {{ lane: Lane, index: number }} span
 */
export function edges(stage, { lane: { spans }, index }) {
  const BEYOND = 2;
  return [
    Math.max(stage.x(spans.starts[index]), stage.labelWidth - BEYOND),
    Math.min(stage.x(spans.stops[index]), stage.width + BEYOND),
  ];
}
