// The page's data, unpacked. There may be millions of frames, so stacks are numbers and their parts lie in typed
// arrays.

/**
 * @typedef {[hue: number, saturation: number, lightness: number]} Colour
 *
 * @typedef {object} Data as lua/perf/flamegraph/html.lua writes it
 * @property {number[]} stacks see engine/export/profile_json.h, for `moments` too
 * @property {{ origin: string, length: number, slice: number, steps: number[] }} [moments]
 * @property {[name: number, kind: string, binary: number, file: number, line: number][]} places
 * @property {string[]} texts what the places' numbers stand for
 * @property {Record<string, Record<string, string>>} [sources] text by file and line
 * @property {Record<string, Colour>} colours by kind
 * @property {string} unit
 * @property {boolean} grouped
 * @property {{ name: string, normalize: boolean }} [base]
 *
 * @typedef {object} Frame what a box stands for: a function, inlined or not, or a thread
 * @property {number} number
 * @property {string} name
 * @property {string} kind
 * @property {number} func equal for equal names, and NO_FUNCTION for a thread
 * @property {number} order among its siblings
 *
 * @typedef {{ frame: Frame, binary: string, file: string, line: number }} Place
 *
 * @typedef {object} Paths stack N is places[starts[N]] up to places[starts[N + 1]], the root first
 * @property {Int32Array} starts
 * @property {Int32Array} places
 */

export const NO_FUNCTION = 0;

const STACK_HEAD = 5, MOMENT_STEPS = 3;

/** @param {number[]} packed */
function unpackStacks(packed) {
  let count = 0, size = 0;
  for (let at = 0; at < packed.length; at += STACK_HEAD + packed[at + 4]) {
    count++;
    size += packed[at + 3] + packed[at + 4];
  }
  const starts = new Int32Array(count + 1), places = new Int32Array(size);
  const weights = new Float64Array(count), bases = new Float64Array(count), isGone = new Uint8Array(count);
  for (let stack = 0, at = 0; stack < count; stack++) {
    weights[stack] = Math.max(packed[at++], 0);
    bases[stack] = Math.max(packed[at++], 0);
    isGone[stack] = packed[at++];
    const shared = packed[at++], others = packed[at++];
    let end = starts[stack];
    for (let i = 0; i < shared; i++) places[end++] = places[starts[stack - 1] + i];
    for (let i = 0; i < others; i++) places[end++] = packed[at++];
    starts[stack + 1] = end;
  }
  return { paths: { starts, places }, weights, bases, isGone };
}

/** @typedef {ReturnType<typeof unpackMoments>} Moments */

/** @param {NonNullable<Data["moments"]>} packed */
function unpackMoments({ origin, length, slice, steps }) {
  const count = steps.length / MOMENT_STEPS;
  const stacks = new Int32Array(count), slices = new Float64Array(count), weights = new Float64Array(count);
  for (let i = 0, at = 0; i < count; i++) {
    stacks[i] = steps[at++];
    slices[i] = (i && slices[i - 1]) + steps[at++];
    weights[i] = (i && weights[i - 1]) + steps[at++];
  }
  return { origin: BigInt(origin), length, slice, stacks, slices, weights };
}

/** @param {Float64Array} numbers */
export function sum(numbers) {
  let total = 0;
  for (let i = 0; i < numbers.length; i++) total += numbers[i];
  return total;
}

export class Profile {
  /** @type {Frame[]} */
  frames = [];
  /** The names of the functions, by their numbers. */
  names = [""];
  /** @type {Map<string, Frame>} */
  #frameByKey = new Map();
  /** @type {Map<string, number>} */
  #functionByName = new Map();

  /** @param {Data} data */
  constructor(data) {
    const { paths, weights, bases, isGone } = unpackStacks(data.stacks);
    this.paths = paths;
    this.weights = weights;
    this.isGone = isGone;
    this.count = weights.length;
    this.moments = data.moments && unpackMoments(data.moments);
    this.unit = data.unit;
    this.grouped = data.grouped;
    this.colours = data.colours;
    this.sources = data.sources && new Map(Object.entries(data.sources));
    this.base = data.base;
    this.baseScale = data.base?.normalize && sum(bases) > 0 ? sum(weights) / sum(bases) : 1;
    this.bases = bases.map((base) => base * this.baseScale);

    /** @type {Place[]} */
    this.places = data.places.map(([name, kind, binary, file, line], order) => ({
      frame: this.#frame(data.texts[name], kind, order), binary: data.texts[binary], file: data.texts[file], line,
    }));
    this.hasLines = this.places.some((place) => place.line > 0);
    if (this.grouped) this.#separateThreads();
    this.frameOfPlace = Int32Array.from(this.places, (place) => place.frame.number);
    this.functionOfPlace = Int32Array.from(this.places, (place) => place.frame.func);
  }

  /**
   * @param {string} name
   * @param {string} kind
   * @param {number} order
   */
  #frame(name, kind, order) {
    const key = `${kind} ${name}`;
    let frame = this.#frameByKey.get(key);
    if (!frame) {
      const func = kind === "thread" ? NO_FUNCTION : this.#functionByName.get(name) ?? this.names.push(name) - 1;
      if (func !== NO_FUNCTION) this.#functionByName.set(name, func);
      frame = { number: this.frames.length, name, kind, func, order };
      this.#frameByKey.set(key, frame);
      this.frames.push(frame);
    }
    return frame;
  }

  // A thread may have the name of a function, so each gets a place of its own.
  #separateThreads() {
    const { starts, places } = this.paths, placeOfThread = new Map();
    for (let stack = 0; stack < this.count; stack++) {
      const root = places[starts[stack]];
      if (!placeOfThread.has(root)) {
        const frame = this.#frame(this.places[root].frame.name, "thread", root);
        placeOfThread.set(root, this.places.push({ frame, binary: "", file: "", line: 0 }) - 1);
      }
      places[starts[stack]] = placeOfThread.get(root);
    }
  }

  /**
   * The thread of a stack, if the profile is grouped.
   * @param {number} stack
   */
  rootOf(stack) {
    return this.places[this.paths.places[this.paths.starts[stack]]].frame;
  }
}
