// Weights and boxes in words.

/**
 * @typedef {import("./tree.js").Node} Node
 * @typedef {import("./tree.js").Tree} Tree
 */

const FRACTIONAL = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  return `${(100 * part / (whole || 1)).toFixed(2)}%`;
}

/**
 * @param {number} weight
 * @param {string} unit
 */
export function amount(weight, unit) {
  return unit === "ns" ? `${FRACTIONAL.format(weight / 1e6)} ms` : `${FRACTIONAL.format(Math.round(weight))} ${unit}`;
}

/**
 * @param {{ weight: number, base: number }} weights
 * @param {string} unit
 */
export function difference({ weight, base }, unit) {
  return (weight > base ? "+" : "") + amount(weight - base, unit);
}

/**
 * @param {{ weight: number, base: number }} weights
 * @param {string} unit
 */
export function change({ weight, base }, unit) {
  if (!base) return "not in the base";
  return `was ${amount(base, unit)}: ${weight < base ? "" : "+"}${percent(weight - base, base)}`;
}

/**
 * The lines of a box's tooltip, after its name.
 * @param {Tree} tree
 * @param {Node} node
 */
export function describe(tree, node) {
  const { total, compares, profile: { unit } } = tree.scope;
  if (node.isGone) return [`gone; was ${amount(node.base, unit)}`];
  const lines = [`${amount(node.weight, unit)}, ${percent(node.weight, total)} of all`];
  const own = tree.childrenOf(node).reduce((rest, child) => rest - child.weight, node.weight);
  if (own > 0 && !tree.inverted) lines.push(`${amount(own, unit)} in itself`);
  if (compares) lines.push(change(node, unit));
  return lines;
}
