// Shows the view. Everything, the tooltip too, is worked out anew for each frame, so nothing can go stale.
import { find, placeBeside } from "../page/dom.js";
import { formatRange } from "../page/time-range.js";
import { formatDuration, formatMoment } from "../page/time.js";
import { legendOf, selectionOf, tipOf } from "./describe.js";
import { destinationOf } from "./links.js";
import { Picture } from "./picture.js";
import { RULER } from "./stage.js";

/**
 * Leaves an element alone if nothing changes, since that would end a selection of its text, or have it read out again.
 * @param {HTMLElement} element
 * @param {(HTMLElement | string)[]} content
 */
function fill(element, content) {
  const fresh = /** @type {HTMLElement} */ (element.cloneNode());
  fresh.append(...content);
  if (!fresh.isEqualNode(element)) element.replaceChildren(...fresh.childNodes);
}

export class Display {
  /** @type {{ clientX: number, clientY: number } | undefined} where the mouse rests, if it is in use */
  pointer;
  #frame = 0;

  /**
   * @param {HTMLElement} root
   * @param {import("./view.js").View} view
   */
  constructor(root, view) {
    this.view = view;
    /** @param {string} name */
    this.part = (name) => find(root, `.${name}`, HTMLElement);
  }

  /** @param {{ clientX: number, clientY: number }} point */
  onCanvas({ clientX, clientY }) {
    const box = this.view.stage.canvas.getBoundingClientRect();
    return { x: clientX - box.left, y: clientY - box.top };
  }

  /** @returns {import("./model.js").Place | undefined} */
  get hovered() {
    if (!this.pointer) return undefined;
    const { view } = this, { x, y } = this.onCanvas(this.pointer), lane = view.stage.rowAt(y)?.lane;
    if (!lane) return undefined;
    return x < view.stage.labelWidth ? { lane, time: NaN, index: -1 } : view.placeAt(lane, view.stage.timeAt(x));
  }

  /** @param {{ clientX: number, clientY: number }} [pointer] */
  point(pointer) {
    this.pointer = pointer;
    this.request();
  }

  request() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { view, hovered } = this;
    if (view.stage.plotWidth <= 0) return;
    const picture = new Picture(view);
    picture.paint(hovered);
    fill(this.part("key"), legendOf(view.model, picture));
    fill(this.part("in-view"), [`${formatDuration(view.stage.length)} in view`]);
    this.#drawRange();
    this.#drawSelection();
    this.#drawTip(hovered);
  }

  #drawRange() {
    const { range: { value: range }, model } = this.view;
    this.part("range").hidden = !range;
    if (!range) return;
    const length = range[1] - range[0], [from, to] = range.map((time) => formatMoment(time, length));
    fill(this.part("range-length"), [`${formatDuration(length)} selected, from ${from} to ${to}`]);
    fill(this.part("range-option"), [`--time ${formatRange(model.origin, range)}`]);
  }

  #drawSelection() {
    const { view } = this, { selected } = view, destination = selected && destinationOf(view.model, selected);
    fill(this.part("selection"), selected ? selectionOf(view, selected) : []);
    this.part("source").hidden = !destination;
    fill(this.part("source"), destination ? [`${destination.meaning} ${destination.place.lane.title} →`] : []);
  }

  /** @param {import("./model.js").Place | undefined} hovered */
  #drawTip(hovered) {
    const { pointer, view } = this, tip = this.part("tip");
    tip.hidden = !hovered;
    if (!pointer) return;
    const { y } = this.onCanvas(pointer), isHeading = !hovered && view.stage.rowAt(y);
    view.stage.canvas.style.cursor = y < RULER ? "col-resize" : isHeading ? "pointer" : "";
    if (!hovered) return;
    fill(tip, tipOf(view, hovered));
    placeBeside(tip, pointer.clientX, pointer.clientY);
  }
}
