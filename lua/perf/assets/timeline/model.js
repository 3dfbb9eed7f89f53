// A timeline as lua/perf/timeline/html.lua wrote it: groups of lanes, with the styles and details of their spans.
import { dataOf } from "../page/dom.js";
import { Spans } from "./spans.js";

/**
 * @typedef {object} Style as perf.Timeline.Style
 * @property {string} name
 * @property {string} color
 * @property {boolean} [busy]
 * @property {boolean} [faint]
 * @property {boolean} [vary]
 * @property {boolean} [arrow]
 * @property {boolean} [queue]
 * @property {boolean} [mark]
 * @property {boolean} [partial]
 * @property {string} [detail]
 * @property {string} [value]
 *
 * @typedef {object} LaneData
 * @property {number} id
 * @property {string} name
 * @property {number} count of its spans
 * @property {number} [start] of the first
 * @property {Record<string, number>} totals nanoseconds by the number of a style, which counts from 1
 * @property {number} [tid]
 * @property {number} [parent]
 * @property {string} [note]
 * @property {string} [unit]
 * @property {number} [peak]
 *
 * @typedef {{ id: number, name: string, pid?: number, pinned?: boolean, heading: boolean, lanes: Lane[] }} Group
 * @typedef {{ text: string, lane?: Lane, stack?: string }} Detail
 * @typedef {{ start: number, stop: number, text: string }} Gap
 * @typedef {{ lane: Lane, time: number, index: number }} Place a moment in a lane, and its span or -1
 */

export class Lane {
  /** @type {Spans | undefined} */
  #spans;
  #unpack;

  /**
   * @param {LaneData} data
   * @param {Group} group
   * @param {Lane | undefined} parent
   * @param {() => Spans} unpack
   */
  constructor(data, group, parent, unpack) {
    this.data = data;
    this.group = group;
    this.parent = parent;
    /** @type {Lane[]} */
    this.children = [];
    this.label = data.tid === undefined ? data.name : `${data.name} ${data.tid}`;
    this.#unpack = unpack;
    parent?.children.push(this);
  }

  // Most lanes of a large timeline are never scrolled to.
  get spans() {
    return this.#spans ??= this.#unpack();
  }

  /** @returns {string} */
  get title() {
    return this.parent ? `${this.parent.label}: ${this.data.name}` : this.label;
  }

  /** @param {number} style */
  total(style) {
    return this.data.totals[style + 1] ?? 0;
  }
}

export class Model {
  /** @param {HTMLElement} root */
  constructor(root) {
    const data = dataOf(root), packed = [...root.querySelectorAll("script.spans")];
    this.origin = BigInt(data.origin);
    /** @type {number} */
    this.first = data.first;
    /** @type {number} */
    this.last = data.last;
    /** @type {Style[]} */
    this.styles = data.styles;
    /** @type {Gap[]} */
    this.gaps = data.gaps;
    /** @type {Map<number, Lane>} */
    this.lanes = new Map();
    /** @type {Group[]} */
    this.groups = [];
    for (const { lanes, ...about } of data.groups) {
      /** @type {Group} */
      const group = { ...about, lanes: [] };
      for (const lane of lanes) this.#addLane(lane, group, packed[this.lanes.size]);
      this.groups.push(group);
    }
    /** @type {(Detail | undefined)[]} */
    this.details = [undefined];
    for (const detail of data.details) this.details.push({ ...detail, lane: this.lanes.get(detail.lane) });
  }

  /**
   * @param {LaneData} data
   * @param {Group} group
   * @param {Element} packed
   */
  #addLane(data, group, packed) {
    const unpack = () => new Spans(packed.textContent ?? "", data.count, this.first, this.styles, data.peak);
    const lane = new Lane(data, group, this.lanes.get(data.parent ?? 0), unpack);
    this.lanes.set(data.id, lane);
    if (!lane.parent) group.lanes.push(lane);
  }

  /**
   * @param {{ lane: Lane, index: number }} span
   * @returns {Style | undefined}
   */
  styleOf({ lane, index }) {
    return this.styles[lane.spans.styles[index]];
  }

  /** @param {{ lane: Lane, index: number }} span */
  detailOf({ lane, index }) {
    return this.details[lane.spans.details[index]];
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  gapsBetween(from, to) {
    return this.gaps.filter((gap) => gap.stop >= from && gap.start <= to);
  }
}

/**
 * @param {Lane} lane
 * @param {number} index
 * @returns {Place}
 */
export function placeOfSpan(lane, index) {
  return { lane, index, time: lane.spans.starts[index] };
}
