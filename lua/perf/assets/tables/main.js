// Starts the tables of a page. If the page has an <input class="page-filter">, that filters them all, and the
// elements of the class "filtered" too.
import { Address } from "../page/address.js";
import { Grid } from "./grid.js";
import { plain, wordsOf } from "./rows.js";

/** @param {HTMLElement} page */
export function start(page) {
  const input = page.querySelector("input.page-filter");
  const grids = [...page.querySelectorAll("div.grid")].map((root) => new Grid(root, !input));
  /** @param {{ filter: string }} values */
  function draw({ filter }) {
    for (const grid of grids) {
      grid.pageFilter = input ? filter : "";
      grid.draw();
    }
    for (const part of page.querySelectorAll(".filtered")) {
      const text = plain(part.textContent ?? "");
      part.toggleAttribute("hidden", !wordsOf(filter).every((word) => text.includes(word)));
    }
  }
  const address = new Address("", { filter: "" }, draw);
  if (input instanceof HTMLInputElement) address.bind("filter", input);
  draw(address.values);
}
