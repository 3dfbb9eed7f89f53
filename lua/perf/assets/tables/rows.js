// Filtering and sorting the rows of a table.

/**
 * @typedef {[text: string, value?: number | false, link?: string | false, kind?: string | false, title?: string]} Cell
 * @typedef {{ cells: Cell[], searchable?: string }} Row
 */

const collator = new Intl.Collator("en", { numeric: true });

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
  if (!isNumeric) return [...rows].sort((a, b) => sign * collator.compare(a.cells[column][0], b.cells[column][0]));
  /** @param {Row} row */
  const key = ({ cells: { [column]: [, number] } }) => typeof number === "number" ? sign * number : Infinity;
  return [...rows].sort((a, b) => key(a) - key(b) || 0);
}
