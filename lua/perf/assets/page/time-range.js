// The stretch of time that is selected, which all widgets of a page share. The address holds it as #time=FROM,TO,
// which is what --time takes.
import { Address } from "./address.js";
import { formatTimestamp, parseTimestamp } from "./time.js";

/** @typedef {[from: number, to: number]} Range nanoseconds since the widget's origin */

/**
 * @param {bigint} origin
 * @param {Range | null} range
 */
export function formatRange(origin, range) {
  return range ? range.map((time) => formatTimestamp(origin, time)).join() : "";
}

/**
 * @param {bigint} origin
 * @param {string} text
 * @returns {Range | null}
 */
export function parseRange(origin, text) {
  const [from, to] = text.split(",").map((part) => parseTimestamp(origin, part));
  return from < to ? [from, to] : null;
}

export class TimeRange {
  /**
   * @param {bigint} origin the widget's time 0, in nanoseconds of the recording's clock
   * @param {(range: Range | null) => void} onChange is called whoever changed it, but not for the first `value`
   */
  constructor(origin, onChange) {
    this.origin = origin;
    this.address = new Address("", { time: "" }, () => onChange(this.value));
  }

  /** @returns {Range | null} */
  get value() {
    return parseRange(this.origin, this.address.values.time);
  }

  /** @param {Range | null} range */
  set(range) {
    this.address.set({ time: formatRange(this.origin, range) });
  }

  /**
   * For a range that is still being dragged or extended.
   * @param {Range | null} range
   */
  adjust(range) {
    this.address.adjust({ time: formatRange(this.origin, range) });
  }
}
