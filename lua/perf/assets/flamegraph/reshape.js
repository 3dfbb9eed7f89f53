// Focus, hiding and collapsed recursion. They mean what the options of the profile scripts mean, which
// engine/analysis/stack_filter.h describes.
import { NO_FUNCTION } from "./profile.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./profile.js").Paths} Paths
 * @typedef {{ focus: string[], hide: string[], hideBinary: string[], collapse: boolean }} Rules
 */

/**
 * The pattern that matches just this name.
 * @param {string} name
 */
export function patternFor(name) {
  return name.replaceAll("*", "\\*");
}

/** @param {string} path */
export function fileName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * @param {string[]} pieces the text between a pattern's stars
 * @param {string} name
 */
function fits(pieces, name) {
  const first = pieces[0], last = pieces[pieces.length - 1];
  if (pieces.length === 1) return name === first;
  let at = first.length;
  for (const piece of pieces.slice(1, -1)) {
    const found = name.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return name.startsWith(first) && name.endsWith(last) && at <= name.length - last.length;
}

/**
 * @param {string[]} patterns
 * @returns {(name: string) => boolean}
 */
function matcher(patterns) {
  const split = patterns.map((pattern) => pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll("\\*", "*")));
  return (name) => split.some((pieces) => fits(pieces, name));
}

/**
 * What the rules say of each place. Places of one function have one identity; without a name there is none.
 * @param {Profile} profile
 * @param {Rules} rules
 */
function judge({ places }, rules) {
  const focus = matcher(rules.focus), hide = matcher(rules.hide), hideBinary = matcher(rules.hideBinary);
  const binaries = [...new Set(places.map((place) => place.binary))];
  const hiddenBinaries = new Set(binaries.filter((path) => path && (hideBinary(path) || hideBinary(fileName(path)))));
  const isCode = new Uint8Array(places.length), isFocused = isCode.slice(), isHidden = isCode.slice();
  const identity = new Int32Array(places.length), identities = new Map();
  places.forEach(({ frame, binary }, number) => {
    if (frame.func === NO_FUNCTION || frame.kind === "other") return;
    isCode[number] = 1;
    isFocused[number] = Number(focus(frame.name));
    isHidden[number] = Number(hide(frame.name) || hiddenBinaries.has(binary));
    if (!rules.collapse || frame.name.startsWith("[") && frame.name.endsWith("]")) return;
    const key = `${frame.func} ${binary}`;
    if (!identities.has(key)) identities.set(key, identities.size + 1);
    identity[number] = identities.get(key);
  });
  return { isCode, isFocused, isHidden, identity };
}

/**
 * The stacks under the same numbers. One that has nothing left is empty.
 * @param {Profile} profile
 * @param {Rules} rules
 * @returns {Paths}
 */
export function reshape(profile, rules) {
  if (!(rules.focus.length || rules.hide.length || rules.hideBinary.length || rules.collapse)) return profile.paths;
  const { isCode, isFocused, isHidden, identity } = judge(profile, rules), old = profile.paths;
  const starts = new Int32Array(old.starts.length), places = new Int32Array(old.places.length);
  const lastPut = new Int32Array(profile.places.length + 1).fill(-1); // by identity

  for (let stack = 0; stack < profile.count; stack++) {
    const start = starts[stack], stop = old.starts[stack + 1];
    let at = old.starts[stack], end = start, hadCode = rules.focus.length > 0, hasCode = false;
    if (profile.grouped) places[end++] = old.places[at++];
    if (rules.focus.length) while (at < stop && !isFocused[old.places[at]]) at++;
    for (; at < stop; at++) {
      const place = old.places[at], which = identity[place];
      hadCode ||= isCode[place] > 0;
      if (isHidden[place]) continue;
      hasCode ||= isCode[place] > 0;
      if (which) {
        const earlier = lastPut[which];
        if (earlier >= start && earlier < end && identity[places[earlier]] === which) end = earlier;
        lastPut[which] = end;
      }
      places[end++] = place;
    }
    starts[stack + 1] = hadCode && !hasCode ? start : end;
  }
  return { starts, places };
}
