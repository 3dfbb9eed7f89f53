// Who calls a function, what it calls, and at which lines its weight lies. A stack counts once in each sum, however
// often a recursion repeats the call.
import { NO_FUNCTION } from "./profile.js";

export class Sum {
  weight = 0;
  base = 0;
  /** The weight of the stacks that end here. */
  self = 0;
  lastStack = -1;
}

/**
 * @template Key
 * @param {Map<Key, Sum>} sums
 * @param {Key} key
 */
function sumFor(sums, key) {
  let sum = sums.get(key);
  if (!sum) sums.set(key, (sum = new Sum()));
  return sum;
}

/**
 * For each place of a function, the first with the same file and line. They differ in being inlined, or in the binary.
 * @param {import("./profile.js").Place[]} places
 * @param {number} func
 */
function firstOfEachLine(places, func) {
  const firsts = new Int32Array(places.length), byLine = new Map();
  places.forEach(({ frame, file, line }, number) => {
    if (frame.func !== func) return;
    const key = `${line} ${file}`;
    if (!byLine.has(key)) byLine.set(key, number);
    firsts[number] = byLine.get(key);
  });
  return firsts;
}

/** @typedef {ReturnType<typeof usageOf>} Usage */

/**
 * @param {import("./scope.js").Scope} scope
 * @param {number} func
 */
export function usageOf({ profile, paths: { starts, places }, stacks, weights, bases }, func) {
  const { functionOfPlace } = profile, whole = new Sum(), lineOf = firstOfEachLine(profile.places, func);
  /** @type {Map<number, Sum>[]} the first two by function, the last by the first place of the line */
  const [callers, callees, lines] = [new Map(), new Map(), new Map()];
  /** @type {(sum: Sum, stack: number, isLeaf: boolean) => void} */
  const add = (sum, stack, isLeaf) => {
    if (isLeaf) sum.self += weights[stack];
    if (sum.lastStack === stack) return;
    sum.lastStack = stack;
    sum.weight += weights[stack];
    sum.base += bases[stack];
  };

  for (const stack of stacks) {
    for (let start = starts[stack], last = starts[stack + 1] - 1, at = start; at <= last; at++) {
      if (functionOfPlace[places[at]] !== func) continue;
      const caller = at > start ? functionOfPlace[places[at - 1]] : NO_FUNCTION;
      add(whole, stack, at === last);
      if (weights[stack] > 0) add(sumFor(lines, lineOf[places[at]]), stack, at === last);
      if (caller !== NO_FUNCTION) add(sumFor(callers, caller), stack, false);
      if (at < last) add(sumFor(callees, functionOfPlace[places[at + 1]]), stack, false);
    }
  }
  return { whole, callers, callees, lines };
}

/**
 * The weight of the stacks that end in each function.
 * @param {import("./scope.js").Scope} scope
 */
export function leavesOf({ profile: { functionOfPlace }, paths: { starts, places }, stacks, weights, bases }) {
  /** @type {Map<number, Sum>} */
  const sums = new Map();
  for (const stack of stacks) {
    const sum = sumFor(sums, functionOfPlace[places[starts[stack + 1] - 1]]);
    sum.weight += weights[stack];
    sum.base += bases[stack];
  }
  sums.delete(NO_FUNCTION);
  return sums;
}
