// Sorting by keys that are worked out once, which is several times faster than with Intl.Collator.

/**
 * A key by which "cpu9" comes before "CPU10": each number follows a character that stands for its length.
 * @param {string} name
 */
export function naturalKey(name) {
  return name.toLowerCase().replace(/0*(\d+)/g, (_, digits) => `0${String.fromCharCode(digits.length)}${digits}`);
}

/**
 * A sorted copy, in which equal items keep their order.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number | string} keyOf
 * @param {number} [sign] -1 for the greatest first
 */
export function sortedBy(items, keyOf, sign = 1) {
  const keys = items.map(keyOf);
  return [...keys.keys()].sort((a, b) => keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : 0).map((i) => items[i]);
}
