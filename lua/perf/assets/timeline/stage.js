// Where times and rows are on the canvas. The canvas sticks to the top of a scrolling element, and an empty element
// beneath it makes the scroll bar, so its size does not depend on the number of rows.
import { find } from "../page/dom.js";

export const RULER = 26;
export const ROW = 20;
const LABELS = 200, LABELS_SHARE = 0.35, BOTTOM_MARGIN = 4;

/**
 * @typedef {import("./model.js").Lane} Lane
 * @typedef {import("./model.js").Group} Group
 * @typedef {import("./rows.js").Row} Row
 */

export class Stage {
  /** @type {Row[]} */
  rows = [];
  /** @type {Map<Lane | Group, number>} */
  rowOf = new Map();
  from = 0;
  to = 1;
  width = 0;
  height = 0;
  labelWidth = 0;
  plotWidth = 0;

  /** @param {HTMLElement} root */
  constructor(root) {
    this.element = find(root, ".stage", HTMLElement);
    this.canvas = find(root, "canvas", HTMLCanvasElement);
    this.filler = find(root, ".filler", HTMLElement);
  }

  /** @param {Row[]} rows */
  setRows(rows) {
    this.rows = rows;
    this.rowOf = new Map(rows.map((row, index) => [row.lane ?? row.group, index]));
    this.resize();
  }

  resize() {
    const { element, canvas } = this, total = RULER + Math.max(this.rows.length, 1) * ROW + BOTTOM_MARGIN;
    element.style.height = `${total}px`;
    this.height = element.clientHeight;
    canvas.style.height = `${this.height}px`;
    this.filler.style.height = `${total - this.height}px`;
    this.width = element.clientWidth;
    canvas.style.width = `${this.width}px`;
    this.labelWidth = Math.round(Math.min(LABELS, this.width * LABELS_SHARE));
    this.plotWidth = this.width - this.labelWidth;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
  }

  get length() {
    return this.to - this.from;
  }

  get timePerPixel() {
    return this.length / this.plotWidth;
  }

  /** @param {number} time */
  contains(time) {
    return time >= this.from && time <= this.to;
  }

  /** @param {number} time */
  x(time) {
    return this.labelWidth + (time - this.from) / this.timePerPixel;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + (x - this.labelWidth) * this.timePerPixel;
  }

  /**
   * The top of a row; NaN if there is none for it.
   * @param {Lane | Group} shown
   */
  y(shown) {
    return RULER + (this.rowOf.get(shown) ?? NaN) * ROW - Math.round(this.element.scrollTop);
  }

  /**
   * @param {number} y
   * @returns {Row | undefined}
   */
  rowAt(y) {
    return y < RULER ? undefined : this.rows[Math.floor((y - RULER + this.element.scrollTop) / ROW)];
  }

  /**
   * What has the row in which a lane is: itself, or its group if that is folded.
   * @param {Lane} lane
   */
  shownAs(lane) {
    return this.rowOf.has(lane) ? lane : lane.group;
  }

  visibleRows() {
    const first = Math.max(Math.floor(this.element.scrollTop / ROW), 0);
    return this.rows.slice(first, first + Math.ceil((this.height - RULER) / ROW) + 1)
      .map((row) => ({ ...row, y: this.y(row.lane ?? row.group) }));
  }

  /** @param {Lane} lane */
  scrollTo(lane) {
    const y = this.y(this.shownAs(lane));
    this.element.scrollTop += (Math.min(y - RULER, 0) + Math.max(y + ROW + BOTTOM_MARGIN - this.height, 0)) || 0;
  }
}
