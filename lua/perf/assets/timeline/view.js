// What is in view and what is selected. Every change goes through the address, so Back undoes it.
import { Address, prefixFor } from "../page/address.js";
import { TimeRange, formatRange, parseRange } from "../page/time-range.js";
import { destinationOf } from "./links.js";
import { placeOfSpan } from "./model.js";
import { arrangeRows, matches, sortOrders } from "./rows.js";

export const REACH = 3; // pixels by which the pointer may miss a span
const SHORTEST_VIEW = 50, RANGE_STEPS = 20;
const DEFAULTS = { view: "", filter: "", sort: "activity", folded: "", at: "" };

/**
 * @typedef {import("./model.js").Lane} Lane
 * @typedef {import("./model.js").Place} Place
 * @typedef {import("../page/time-range.js").Range} Range
 * @typedef {"set" | "adjust"} Step a step for Back of its own, or part of a gesture
 */

export class View {
  /** @type {Place | undefined} */
  selected;
  /** @type {Set<number>} */
  folded = new Set();
  /** @type {Place[]} where links were followed from */
  #trail = [];
  /** The end of the selected range that stays while keys move the other. */
  #anchor = NaN;

  /**
   * @param {import("./model.js").Model} model
   * @param {import("./stage.js").Stage} stage
   * @param {() => void} onChange
   */
  constructor(model, stage, onChange) {
    this.model = model;
    this.stage = stage;
    this.orders = sortOrders(model);
    this.range = new TimeRange(model.origin, onChange);
    this.address = new Address(prefixFor("timeline"), DEFAULTS, (values, before) => {
      this.#follow(values, before);
      onChange();
    });
    this.#follow(this.address.values, {});
  }

  /**
   * @param {typeof DEFAULTS} values
   * @param {Partial<typeof DEFAULTS>} before
   */
  #follow({ view, filter, sort, folded, at }, before) {
    const { model, stage } = this;
    const [from, to] = parseRange(model.origin, view) ?? [model.first, model.last];
    [stage.from, stage.to] = this.#clamp(from, to - from);
    if (filter !== before.filter || sort !== before.sort || folded !== before.folded) {
      this.folded = new Set(folded.split(",").filter(Boolean).map(Number));
      stage.setRows(arrangeRows(model, filter, this.orders.get(sort) ?? (() => 0), this.folded));
    }
    if (at === before.at) return;
    const [id, time, index] = at.split(",").map(Number), lane = model.lanes.get(id);
    this.selected = lane && Number.isFinite(time) ? { lane, time, index: index in lane.spans.starts ? index : -1 }
      : undefined;
    if (lane) stage.scrollTo(lane);
  }

  /**
   * @param {number} from
   * @param {number} length
   * @returns {Range}
   */
  #clamp(from, length) {
    const { first, last } = this.model;
    length = Math.round(Math.min(Math.max(length, SHORTEST_VIEW), last - first));
    from = Math.round(Math.min(Math.max(from, first), last - length));
    return [from, from + length];
  }

  /**
   * @param {number} from
   * @param {number} length
   */
  #viewField(from, length) {
    const { origin, first, last } = this.model;
    return length >= last - first ? "" : formatRange(origin, this.#clamp(from, length));
  }

  /**
   * @param {number} from
   * @param {number} length
   * @param {Step} [step]
   */
  show(from, length, step = "adjust") {
    this.address[step]({ view: this.#viewField(from, length) });
  }

  /**
   * @param {number} factor
   * @param {number} pivot the time that stays where it is
   */
  zoom(factor, pivot) {
    const { from, length } = this.stage;
    factor = Math.max(factor, SHORTEST_VIEW / length);
    this.show(pivot - (pivot - from) * factor, length * factor);
  }

  /** @param {number} share of what is in view */
  pan(share) {
    this.show(this.stage.from + this.stage.length * share, this.stage.length);
  }

  /** The selection's time if that is in view, or else the middle. */
  get cursor() {
    const { stage } = this, time = this.selected?.time ?? NaN;
    return stage.contains(time) ? time : stage.from + stage.length / 2;
  }

  /**
   * @param {Lane} lane
   * @param {number} time
   * @returns {Place}
   */
  placeAt(lane, time) {
    return { lane, time, index: lane.spans.nearest(time, REACH * this.stage.timePerPixel) };
  }

  /** @param {Place | undefined} place */
  select(place) {
    this.address.set({ at: placeField(place) });
  }

  /**
   * Selects a place and brings it into view.
   * @param {Place} place
   * @param {Step} step
   * @param {Partial<typeof DEFAULTS>} [changes] to make along with it
   */
  #go(place, step, changes) {
    const { stage } = this, from = stage.contains(place.time) ? stage.from : place.time - stage.length / 2;
    this.address[step]({ at: placeField(place), view: this.#viewField(from, stage.length), ...changes });
    stage.scrollTo(place.lane);
  }

  /**
   * The same from behind a filter or a folded heading.
   * @param {Place} place
   * @param {{ view?: string }} [changes]
   */
  reveal(place, changes) {
    const { filter } = this.address.values, folded = [...this.folded].filter((id) => id !== place.lane.group.id).join();
    this.#go(place, "set", { filter: matches(filter, place.lane) ? filter : "", folded, ...changes });
  }

  /** @param {Place | undefined} place */
  fit(place) {
    if (!place || place.index < 0) return;
    const { spans } = place.lane, length = spans.length(place.index), margin = Math.max(length / 2, SHORTEST_VIEW);
    this.reveal(place, { view: this.#viewField(spans.starts[place.index] - margin, length + 2 * margin) });
  }

  /** @param {Place | undefined} place */
  followLink(place) {
    const destination = place && destinationOf(this.model, place);
    if (!place || !destination) return;
    this.#trail.push(place);
    this.reveal(destination.place);
  }

  retrace() {
    const place = this.#trail.pop();
    if (place) this.reveal(place);
  }

  /** @param {1 | -1} direction */
  stepSpan(direction) {
    if (!this.selected) return this.stepLane(1);
    const { lane, index, time } = this.selected;
    const next = index >= 0 ? index + direction : lane.spans.before(time) + (direction > 0 ? 1 : 0);
    if (next >= 0 && next < lane.spans.count) this.#go(placeOfSpan(lane, next), "adjust");
  }

  /**
   * A folded group is one stop, so that keys can unfold it.
   * @param {1 | -1} direction
   */
  stepLane(direction) {
    const { rows, rowOf } = this.stage, current = this.selected && rowOf.get(this.stage.shownAs(this.selected.lane));
    if (current === undefined) direction = 1;
    for (let at = (current ?? -1) + direction; rows[at]; at += direction) {
      const { group, lane = this.folded.has(group.id) ? group.lanes[0] : undefined } = rows[at];
      if (lane) return this.#go(this.placeAt(lane, this.cursor), "adjust");
    }
  }

  /** @param {import("./model.js").Group | undefined} group */
  toggleFold(group) {
    if (!group?.heading) return;
    const folded = new Set(this.folded);
    if (!folded.delete(group.id)) folded.add(group.id);
    this.address.set({ folded: [...folded].join() });
  }

  nextOrder() {
    const names = [...this.orders.keys()];
    this.address.adjust({ sort: names[(names.indexOf(this.address.values.sort) + 1) % names.length] });
  }

  /**
   * Selects the time between two ends, in either order.
   * @param {number} anchor
   * @param {number} end
   */
  selectRange(anchor, end) {
    const { first, last } = this.model;
    const [from, to] = [anchor, end].map((time) => Math.round(Math.min(Math.max(time, first), last)));
    this.#anchor = from;
    this.range.adjust(from === to ? null : [Math.min(from, to), Math.max(from, to)]);
  }

  /** @param {1 | -1} direction */
  extendRange(direction) {
    const [from, to] = this.range.value ?? [this.cursor, this.cursor];
    const [anchor, end] = this.#anchor === to ? [to, from] : [from, to];
    this.selectRange(anchor, end + direction * this.stage.length / RANGE_STEPS);
  }

  /**
   * Moves the range's start to the selected span's, or its end to that span's end.
   * @param {"start" | "end"} edge
   */
  markRange(edge) {
    if (!this.selected || this.selected.index < 0) return;
    const { lane: { spans }, index } = this.selected, start = spans.starts[index], stop = spans.stops[index];
    const [from, to] = this.range.value ?? [start, stop];
    if (edge === "start") this.selectRange(start, Math.max(to, stop));
    else this.selectRange(Math.min(from, start), stop);
  }

  zoomToRange() {
    const range = this.range.value;
    if (range) this.show(range[0], range[1] - range[0], "set");
  }
}

/** @param {Place | undefined} place */
function placeField(place) {
  return place ? [place.lane.data.id, Math.round(place.time), place.index].join() : "";
}
