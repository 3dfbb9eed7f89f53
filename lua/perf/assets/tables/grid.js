// A table that is sorted, filtered and lengthened from the rows that follow it as JSON.
import { Address, prefixFor } from "../page/address.js";
import { dataOf, find, make } from "../page/dom.js";
import { cellOf } from "./cell.js";
import { Rows } from "./rows.js";

const FILTER_FROM = 12, MORE = 100;

/** @param {number} count */
const grouped = (count) => count.toLocaleString("en");

export class Grid {
  pageFilter = "";

  /**
   * @param {Element} root
   * @param {boolean} hasOwnFilter
   */
  constructor(root, hasOwnFilter) {
    this.rows = new Rows(dataOf(root));
    this.headings = [...root.querySelectorAll("th")];
    this.body = find(root, "tbody", HTMLTableSectionElement);
    this.totalNote = root.querySelector("tfoot .scope");
    this.count = make("span", { role: "status" });
    this.more = make("button", { className: "more" }, "Show more");
    // `sort` is the number of a column, which is negative for the greatest first.
    const defaults = { filter: "", sort: 0, rows: this.body.rows.length };
    this.address = new Address(prefixFor("table"), defaults, (now, before) => {
      if (now.sort !== before.sort) this.ordered = this.#sort();
      this.draw();
    });
    this.headings.forEach((heading, i) => heading.addEventListener("click", () => this.#sortBy(i + 1)));
    this.more.addEventListener("click", () => this.#lengthen());
    this.controls = make("div", { className: "controls" }, this.count);
    this.hasFilter = hasOwnFilter && this.rows.count >= FILTER_FROM;
    if (this.hasFilter) {
      const filter = make("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows" });
      this.address.bind("filter", filter);
      this.controls.prepend(filter);
    }
    root.prepend(this.controls);
    root.append(this.more);
    this.ordered = this.#sort();
  }

  /** @param {number} column */
  #isNumeric(column) {
    return this.headings[column].classList.contains("number");
  }

  /**
   * Numbers start with the greatest, and names with the first.
   * @param {number} number
   */
  #sortBy(number) {
    const { sort } = this.address.values, atFirst = this.#isNumeric(number - 1) ? -number : number;
    this.address.set({ sort: Math.abs(sort) === number ? -sort : atFirst });
  }

  #sort() {
    const { sort } = this.address.values, column = Math.abs(sort) - 1;
    const direction = sort > 0 ? "ascending" : "descending";
    this.headings.forEach((heading, i) => heading.ariaSort = i === column ? direction : null);
    return this.headings[column] ? this.rows.sorted(column, sort < 0) : this.rows.unsorted();
  }

  #lengthen() {
    const { rows } = this.address.values;
    this.address.set({ rows: rows + Math.max(MORE, rows) });
    // The button has moved far down or gone, so the keyboard goes on from the first new row.
    Object.assign(this.body.rows[rows], { tabIndex: -1 }).focus();
  }

  /** @param {number} row */
  #row(row) {
    return make("tr", {}, ...this.rows.cellsOf(row).map((cell, column) => cellOf(cell, this.#isNumeric(column))));
  }

  draw() {
    const { filter, rows: limit } = this.address.values;
    const found = this.rows.filtered(this.ordered, this.hasFilter ? filter : this.pageFilter);
    const shown = found.subarray(0, limit);
    const noun = found.length < this.rows.count ? "matching rows" : "rows";
    this.body.replaceChildren();
    for (const row of shown) this.body.append(this.#row(row));
    this.count.textContent = `${grouped(shown.length)} of ${grouped(found.length)} ${noun}`;
    this.controls.hidden = !this.hasFilter && shown.length === this.rows.count;
    this.more.hidden = shown.length === found.length;
    this.totalNote?.replaceChildren(shown.length < this.rows.count ? ` of all ${grouped(this.rows.count)}` : "");
  }
}
