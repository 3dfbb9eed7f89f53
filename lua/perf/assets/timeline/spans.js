// One lane's spans, and what they cover of any stretch of time. Times are nanoseconds since the timeline's origin.

const BLOCK = 16; // spans that are summed beforehand, to be taken as one when they fit in a column
const STYLE_LIMIT = 256;
const SHORTEST = 1; // a span of no length counts as this long, or it would vanish

/** @typedef {import("./model.js").Style} Style */

/**
 * @param {Float32Array} columns
 * @param {number} from
 * @param {number} to
 * @param {number} height
 */
function spread(columns, from, to, height) {
  from = Math.max(from, 0);
  to = Math.min(to, columns.length);
  for (let column = Math.floor(from); column < to; column++)
    columns[column] += (Math.min(to, column + 1) - Math.max(from, column)) * height;
}

/**
 * How many of some sorted numbers are at most this one.
 * @param {Float64Array} sorted
 * @param {number} limit
 */
function countUpTo(sorted, limit) {
  let low = 0, high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The greatest so far, at each place. It is the same array if that is sorted.
 * @param {Float64Array} numbers
 */
function runningMaximum(numbers) {
  let greatest = numbers;
  for (let i = 1; i < numbers.length; i++) {
    if (greatest[i] >= greatest[i - 1]) continue;
    if (greatest === numbers) greatest = numbers.slice();
    greatest[i] = greatest[i - 1];
  }
  return greatest;
}

/** Spans in order of their starts, as parallel arrays. A partial one may overlap others. */
export class Spans {
  /**
   * @param {string} packed as engine/export/packed_spans.h describes
   * @param {number} count
   * @param {number} first the time from which the first start counts
   * @param {Style[]} allStyles
   * @param {number} [peak] of a graph, the value that fills the lane
   */
  constructor(packed, count, first, allStyles, peak) {
    this.count = count;
    this.peak = peak;
    this.allStyles = allStyles;
    this.starts = new Float64Array(count);
    this.stops = new Float64Array(count);
    this.styles = new Uint8Array(count);
    this.details = new Uint32Array(count);
    this.values = new Float64Array(count);
    /** @type {number[]} the styles that occur, in order; a style's place here is its slot */
    this.used = this.#unpack(atob(packed), first);
    this.slots = new Uint8Array(STYLE_LIMIT);
    this.used.forEach((style, slot) => this.slots[style] = slot);
    this.latestStops = runningMaximum(this.stops);
    this.blocks = this.#sumBlocks();
  }

  /**
   * @param {string} bytes
   * @param {number} start
   */
  #unpack(bytes, start) {
    const { starts, stops, styles, details, values } = this, seen = new Uint8Array(STYLE_LIMIT);
    let at = 0;
    function varint() {
      for (let number = 0, scale = 1; ; scale *= 128) {
        const byte = bytes.charCodeAt(at++);
        number += (byte & 127) * scale;
        if (!(byte & 128)) return number;
      }
    }
    for (let i = 0; i < starts.length; i++) {
      starts[i] = start += varint();
      stops[i] = start + varint();
      styles[i] = varint() - 1;
      details[i] = varint();
      values[i] = varint() - 1;
      seen[styles[i]] = 1;
    }
    return [...seen.keys()].filter((style) => seen[style]);
  }

  #sumBlocks() {
    const slots = this.used.length, blocks = new Float64Array(Math.ceil(this.count / BLOCK) * slots);
    for (let i = 0; i < this.count; i++) {
      const area = Math.max(this.length(i), SHORTEST) * this.height(i);
      blocks[Math.floor(i / BLOCK) * slots + this.slots[this.styles[i]]] += area;
    }
    return blocks;
  }

  /** @param {number} index */
  length(index) {
    return this.stops[index] - this.starts[index];
  }

  /**
   * How much of the lane's height a span fills, from 0 to 1.
   * @param {number} index
   */
  height(index) {
    if (this.peak) return this.values[index] / this.peak;
    const isPartial = this.allStyles[this.styles[index]].partial && this.values[index] < this.length(index);
    return isPartial ? this.values[index] / this.length(index) : 1;
  }

  /**
   * The last span that starts at or before this time, or -1.
   * @param {number} time
   */
  before(time) {
    return countUpTo(this.starts, time) - 1;
  }

  /**
   * The first span that touches a stretch, and the one after the last.
   * @param {number} from
   * @param {number} to
   * @returns {[first: number, end: number]}
   */
  between(from, to) {
    return [countUpTo(this.latestStops, Math.ceil(from) - 1), countUpTo(this.starts, to)];
  }

  /**
   * The span at this time, or else the nearest within reach, or else -1.
   * @param {number} time
   * @param {number} reach
   */
  nearest(time, reach) {
    let index = this.before(time);
    if (this.latestStops[index] >= time) {
      while (this.stops[index] < time) index--;
      return index;
    }
    const behind = index < 0 ? Infinity : time - this.stops[index];
    const ahead = index + 1 < this.count ? this.starts[index + 1] - time : Infinity;
    if (Math.min(behind, ahead) > reach) return -1;
    return behind <= ahead ? index : index + 1;
  }

  /**
   * For each slot, the share that its style covers of each column. Spans of full height that are at least `wide`
   * columns long are listed instead.
   * @param {number} origin
   * @param {number} step
   * @param {number} width
   * @param {number} [wide]
   */
  coverage(origin, step, width, wide = Infinity) {
    const { starts, latestStops, blocks } = this, slots = this.used.length;
    const shares = this.used.map(() => new Float32Array(width)), wideSpans = [];
    for (let [i, end] = this.between(origin, origin + step * width); i < end;) {
      const from = (starts[i] - origin) / step;
      const blockEnd = i % BLOCK === 0 && i + BLOCK <= end ? (latestStops[i + BLOCK - 1] - origin) / step : from;
      if (blockEnd > from && blockEnd - from <= 1 && from >= 0 && blockEnd <= width) {
        for (let slot = 0; slot < slots; slot++)
          spread(shares[slot], from, blockEnd, blocks[i / BLOCK * slots + slot] / step / (blockEnd - from));
        i += BLOCK;
        continue;
      }
      const columns = Math.max(this.length(i), SHORTEST) / step;
      if (columns >= wide && this.height(i) === 1) wideSpans.push(i);
      else spread(shares[this.slots[this.styles[i]]], from, from + columns, this.height(i));
      i++;
    }
    return { shares, wideSpans };
  }
}
