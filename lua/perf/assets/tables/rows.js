// The rows of a table, filtered and sorted. A row is a number, and so is each of its cells.

/**
 * @typedef {{ link?: string, class?: string, title?: string }} Extras
 *
 * @typedef {object} Column its different cells, as lua/perf/report/render/grid_column.lua writes them
 * @property {string[]} texts
 * @property {number[]} ranks from 1 for the least, or UNKNOWN_RANK
 * @property {Record<number, Extras>} extras
 */

const UNKNOWN_RANK = 0;

/**
 * Without capitals and thousands separators.
 * @param {string} text
 */
export function plain(text) {
  return text.toLowerCase().replace(/[,'\u00a0\u2009\u202f](?<=\d.)(?=\d)/g, "");
}

/** @param {string} filter */
export function wordsOf(filter) {
  return plain(filter).split(/\s+/).filter(Boolean);
}

export class Rows {
  /** @param {{ cells: number[], columns: Column[] }} data the cells of the first row, then those of the second */
  constructor({ cells, columns }) {
    this.cells = cells;
    this.columns = columns;
    this.count = cells.length / columns.length;
    this.searchable = columns.map(({ texts }) => texts.map(plain));
  }

  /**
   * @param {number} row
   * @returns {({ text: string } & Extras)[]}
   */
  cellsOf(row) {
    return this.columns.map(({ texts, extras }, column) => {
      const cell = this.cells[row * this.columns.length + column];
      return { text: texts[cell], ...extras[cell] };
    });
  }

  unsorted() {
    const rows = new Int32Array(this.count);
    for (let row = 0; row < rows.length; row++) rows[row] = row;
    return rows;
  }

  /**
   * A counting sort. Equal cells keep their order, and unknown numbers always come last.
   * @param {number} column
   * @param {boolean} descending
   */
  sorted(column, descending) {
    const { cells, count } = this, { ranks } = this.columns[column], width = this.columns.length, last = ranks.length;
    const places = ranks.map((rank) => rank === UNKNOWN_RANK ? last : descending ? last - rank : rank - 1);
    const starts = new Int32Array(last + 2), rows = new Int32Array(count);
    for (let row = 0; row < count; row++) starts[places[cells[row * width + column]] + 1]++;
    for (let place = 1; place <= last; place++) starts[place] += starts[place - 1];
    for (let row = 0; row < count; row++) rows[starts[places[cells[row * width + column]]]++] = row;
    return rows;
  }

  /**
   * Those of some rows that have every word of a filter.
   * @param {Int32Array} rows
   * @param {string} filter
   */
  filtered(rows, filter) {
    for (const word of wordsOf(filter)) rows = this.#having(rows, word);
    return rows;
  }

  /**
   * @param {Int32Array} rows
   * @param {string} word
   */
  #having(rows, word) {
    const { cells, count } = this, width = this.columns.length, hasWord = new Uint8Array(count);
    this.searchable.forEach((texts, column) => {
      const matches = new Uint8Array(texts.length);
      for (let cell = 0; cell < texts.length; cell++) matches[cell] = Number(texts[cell].includes(word));
      if (!matches.includes(1)) return;
      for (let row = 0; row < count; row++) hasWord[row] |= matches[cells[row * width + column]];
    });
    const kept = new Int32Array(rows.length);
    let length = 0;
    for (let i = 0; i < rows.length; i++) if (hasWord[rows[i]]) kept[length++] = rows[i];
    return kept.subarray(0, length);
  }
}
