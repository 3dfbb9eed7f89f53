// Starts a timeline, and lets the report's rows and notes lead to their moments in it.
import { find } from "../page/dom.js";
import { parseTimestamp } from "../page/time.js";
import { Display } from "./display.js";
import { listenToKeys } from "./keys.js";
import { placeOfThread } from "./links.js";
import { Model } from "./model.js";
import { listenToPointer } from "./pointer.js";
import { Stage } from "./stage.js";
import { View } from "./view.js";

const AROUND_A_MOMENT = 0.01; // of the whole timeline

/**
 * @param {View} view
 * @param {string} fragment of a link, as #moment=TIMESTAMP,TID; the tid is optional
 * @returns {boolean} whether it is one
 */
function goToMoment(view, fragment) {
  const { model } = view, [, timestamp = "", tid] = /^#moment=([\d.]+)(?:,(\d+))?$/.exec(fragment) ?? [];
  const time = parseTimestamp(model.origin, timestamp);
  if (Number.isNaN(time)) return false;
  const place = placeOfThread(model, Number(tid), time), length = (model.last - model.first) * AROUND_A_MOMENT;
  if (place && place.index >= 0) {
    // From its middle, the arrow keys lead to what the other lanes did meanwhile.
    const { starts, stops } = place.lane.spans;
    view.fit({ ...place, time: Math.floor((starts[place.index] + stops[place.index]) / 2) });
  } else {
    view.show(time - length / 2, length, "set");
  }
  if (place && place.index < 0) view.reveal(place);
  return true;
}

/**
 * A flame graph that follows the range may be far down the page.
 * @param {HTMLElement} root
 */
function offerFlameGraph(root) {
  const graph = root.closest(".report")?.querySelector(".flamegraph:has(.strip:not([hidden]))");
  const button = find(root, ".to-flame-graph", HTMLButtonElement);
  if (!graph) return;
  button.hidden = false;
  button.addEventListener("click", () => {
    graph.scrollIntoView();
    find(graph, ".graph", HTMLCanvasElement).focus({ preventScroll: true });
  });
}

/** @param {HTMLElement} root */
export function start(root) {
  const stage = new Stage(root), view = new View(new Model(root), stage, () => display.request());
  const display = new Display(root, view), sort = find(root, ".sort", HTMLSelectElement);
  for (const name of view.orders.keys()) sort.add(new Option(`Sort by ${name}`, name));
  view.address.bind("sort", sort);
  view.address.bind("filter", find(root, ".filter", HTMLInputElement));
  listenToKeys(root, view, display);
  listenToPointer(view, display);
  Object.assign(root, { view }); // for specs, and the browser's console

  stage.element.addEventListener("scroll", () => display.request());
  addEventListener("scroll", () => display.pointer && display.point());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => display.request());
  new ResizeObserver(() => requestAnimationFrame(() => {
    stage.resize();
    display.draw();
  })).observe(stage.element);

  root.closest(".report")?.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a");
    if (!link || !goToMoment(view, link.hash)) return;
    event.preventDefault();
    root.scrollIntoView({ block: "nearest" });
    stage.element.focus({ preventScroll: true });
  });
  addEventListener("DOMContentLoaded", () => offerFlameGraph(root));
  goToMoment(view, location.hash);
  display.request();
}
