// The part of a profile that is in view: its stacks as they were reshaped, of one thread or all, in a range of time.
import { sum } from "./profile.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./profile.js").Paths} Paths
 * @typedef {import("./profile.js").Moments} Moments
 * @typedef {import("../page/time-range.js").Range} Range
 */

/**
 * A slice of time belongs to the range that holds its middle.
 * @param {Moments} moments
 * @param {number} count of the stacks
 * @param {Range} range
 */
function weightsWithin({ stacks, slices, weights, slice }, count, [from, to]) {
  const within = new Float64Array(count), first = from / slice - 0.5, last = to / slice - 0.5;
  for (let i = 0; i < stacks.length; i++) if (slices[i] >= first && slices[i] < last) within[stacks[i]] += weights[i];
  return within;
}

export class Scope {
  /**
   * @param {Profile} profile
   * @param {Paths} paths
   * @param {string} thread its name, or "" for all
   * @param {Range | null} range
   */
  constructor(profile, paths, thread, range) {
    const { count, moments } = profile;
    const weights = range && moments ? weightsWithin(moments, count, range) : profile.weights;
    this.profile = profile;
    this.paths = paths;
    /** The base was recorded at other times, so a range of time is shown by itself. */
    this.compares = Boolean(profile.base) && !(range && moments);
    /** Whether a stack is shown, at whatever time. */
    this.includes = new Uint8Array(count);
    this.weights = new Float64Array(count);
    this.bases = new Float64Array(count);
    const stacks = new Int32Array(count);
    let found = 0;
    for (let stack = 0; stack < count; stack++) {
      if (paths.starts[stack] === paths.starts[stack + 1] || thread && profile.rootOf(stack).name !== thread) continue;
      this.includes[stack] = 1;
      this.weights[stack] = weights[stack];
      this.bases[stack] = this.compares ? profile.bases[stack] : 0;
      if (weights[stack] > 0 || this.bases[stack] > 0) stacks[found++] = stack;
    }
    /** Those that weigh something, now or in the base. */
    this.stacks = stacks.subarray(0, found);
    this.total = sum(this.weights);
  }

  /**
   * Which of some functions are in view, the heaviest first, and the weight of the stacks that have any of them.
   * @param {Uint8Array} isWanted by function
   */
  find(isWanted) {
    const { starts, places } = this.paths, { functionOfPlace } = this.profile;
    const totals = new Float64Array(isWanted.length), lastStack = new Int32Array(isWanted.length).fill(-1);
    let weight = 0;
    for (const stack of this.stacks) {
      let hasAny = false;
      for (let at = starts[stack], stop = starts[stack + 1]; at < stop; at++) {
        const func = functionOfPlace[places[at]];
        if (!isWanted[func] || lastStack[func] === stack) continue;
        hasAny = true;
        lastStack[func] = stack;
        totals[func] += this.weights[stack];
      }
      if (hasAny) weight += this.weights[stack];
    }
    const functions = [...lastStack.keys()].filter((func) => lastStack[func] >= 0);
    return { functions: functions.sort((a, b) => totals[b] - totals[a]), weight };
  }

  /**
   * @param {number} stack
   * @param {number} func
   */
  passesThrough(stack, func) {
    const { starts, places } = this.paths, { functionOfPlace } = this.profile;
    for (let at = starts[stack]; at < starts[stack + 1]; at++) if (functionOfPlace[places[at]] === func) return true;
    return false;
  }
}
