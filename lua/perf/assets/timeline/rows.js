// Which lanes are shown, and in what order.
import { naturalKey, sortedBy } from "../page/order.js";

/**
 * @typedef {import("./model.js").Model} Model
 * @typedef {import("./model.js").Lane} Lane
 * @typedef {import("./model.js").Group} Group
 * @typedef {{ group: Group, lane?: Lane }} Row without a lane, the group's heading
 * @typedef {(lanes: Lane[], name: string) => number | string} Order what to compare of some lanes, least first
 */

/**
 * The ways to sort, by name.
 * @param {Model} model
 */
export function sortOrders(model) {
  /** @type {(styles: number[]) => Order} */
  const mostTimeIn = (styles) => (lanes) => {
    let total = 0;
    for (const lane of lanes.flatMap((parent) => [parent, ...parent.children]))
      for (const style of styles) total += lane.total(style);
    return -total;
  };
  const sortable = [...model.lanes.values()].filter((lane) => !lane.group.pinned && !lane.data.unit);
  const styles = [...model.styles.keys()].filter((style) => sortable.some((lane) => lane.total(style) > 0));
  /** @type {Map<string, Order>} */
  const orders = new Map();
  orders.set("activity", mostTimeIn(styles.filter((style) => model.styles[style].busy)));
  orders.set("id", () => 0);
  orders.set("name", (_, name) => naturalKey(name));
  orders.set("start", (lanes) => lanes.reduce((time, lane) => Math.min(time, lane.data.start ?? time), Infinity));
  for (const style of styles) orders.set(model.styles[style].name, mostTimeIn([style]));
  return orders;
}

/**
 * A lane matches if any word is its tid or pid, or is part of its name or its group's.
 * @param {string} filter
 * @param {Lane} lane
 */
export function matches(filter, lane) {
  const { group, data } = lane.parent ?? lane, words = filter.toLowerCase().split(/[\s,]+/).filter(Boolean);
  const names = `${group.name}\n${data.name}`.toLowerCase();
  return Boolean(group.pinned) || !words.length
    || words.some((word) => /^\d+$/.test(word) ? [data.tid, group.pid].includes(Number(word)) : names.includes(word));
}

/**
 * The rows to show, from the top.
 * @param {Model} model
 * @param {string} filter
 * @param {Order} order
 * @param {Set<number>} folded ids of groups
 * @returns {Row[]}
 */
export function arrangeRows(model, filter, order, folded) {
  const pinned = model.groups.filter((group) => group.pinned), others = model.groups.filter((group) => !group.pinned);
  return [...pinned, ...sortedBy(others, (group) => order(group.lanes, group.name))].flatMap((group) => {
    const found = group.lanes.filter((lane) => matches(filter, lane));
    if (!found.length) return [];
    if (group.heading && folded.has(group.id)) return [{ group }];
    const lanes = group.pinned ? found : sortedBy(found, (lane) => order([lane], lane.data.name));
    const rows = lanes.flatMap((lane) => [lane, ...lane.children]).map((lane) => ({ group, lane }));
    return group.heading ? [{ group }, ...rows] : rows;
  });
}
