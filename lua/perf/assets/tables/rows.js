// Filtering and sorting the rows of a table.
import { naturalKey, sortedBy } from "../page/order.js";

/**
 * @typedef {[text: string, value?: number | false, link?: string | false, kind?: string | false, title?: string]} Cell
 * @typedef {{ cells: Cell[], searchable?: string }} Row
 */

/**
 * Without capitals and thousands separators.
 * @param {string} text
 */
function plain(text) {
  return text.toLowerCase().replace(/(?<=\d)[,'\u00a0\u2009\u202f](?=\d)/g, "");
}

/**
 * The rows that have every word of the filter.
 * @param {Row[]} rows
 * @param {string} filter
 */
export function filtered(rows, filter) {
  const words = plain(filter).split(/\s+/).filter(Boolean);
  if (!words.length) return rows;
  return rows.filter((row) => {
    const text = row.searchable ??= plain(row.cells.map((cell) => cell[0]).join("\n"));
    return words.every((word) => text.includes(word));
  });
}

/**
 * Unknown numbers always come last.
 * @param {Row[]} rows
 * @param {number} column
 * @param {boolean} isNumeric
 * @param {number} sign 1 for the least first, -1 for the greatest
 */
export function sorted(rows, column, isNumeric, sign) {
  return sortedBy(rows, ({ cells }) => {
    const [text, value] = cells[column];
    if (!isNumeric) return naturalKey(text);
    return typeof value === "number" ? value : sign * Infinity;
  }, sign);
}
