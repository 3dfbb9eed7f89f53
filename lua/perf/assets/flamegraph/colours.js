// The colours of boxes, as in lua/perf/flamegraph/svg.lua.

/**
 * @typedef {import("./scope.js").Scope} Scope
 * @typedef {import("./tree.js").Node} Node
 */

export const MATCH = "#f06ee6";
export const INK = "#111";

/** @param {import("./profile.js").Colour} colour */
export function hsl([hue, saturation, lightness]) {
  return `hsl(${hue} ${saturation}% ${lightness}%)`;
}

/**
 * By its change in a comparison. Otherwise by its kind, in a shade that tells it from its neighbours.
 * @param {Scope} scope
 * @param {Node} node
 */
export function fillOf({ compares, profile: { colours } }, { frame: { name, kind }, weight, base }) {
  if (compares) {
    const change = (weight - base) / Math.max(weight, base), size = Math.abs(change);
    const [hue, saturation, lightness] = change > 0 ? colours.more : colours.less;
    return hsl([hue, saturation * Math.min(1, 8 * size), 87 - (87 - lightness) * size]);
  }
  const [hue, saturation, lightness] = colours[kind] ?? colours.other;
  const shade = (name.length * 7 + (name.charCodeAt(name.length - 1) || 0) * 3) % 13 - 6;
  return hsl([hue + shade, saturation, lightness + shade / 2]);
}

/**
 * The kinds that the legend explains: those that are used, unless there is nothing to tell apart.
 * @param {Scope} scope
 */
export function legendOf({ compares, profile: { frames } }) {
  if (compares) return ["more", "less"];
  const used = new Set(frames.map((frame) => frame.kind));
  const kinds = ["user", "inlined", "python", "kernel", "jit"].filter((kind) => used.has(kind));
  return kinds.join() === "user" ? [] : kinds;
}
