// How spans lead to one another: who woke a thread, and who held what it waited for.
import { placeOfSpan } from "./model.js";

/**
 * @typedef {import("./model.js").Model} Model
 * @typedef {import("./model.js").Lane} Lane
 * @typedef {import("./model.js").Place} Place
 * @typedef {import("./model.js").Detail} Detail
 * @typedef {{ detail: Detail, length: number, longest: Place }} Share
 */

/**
 * The lane from which an arrow comes to a span.
 * @param {Model} model
 * @param {{ lane: Lane, index: number }} span
 */
export function causeOf(model, span) {
  return model.styleOf(span)?.arrow ? model.detailOf(span)?.lane : undefined;
}

/**
 * The span that says who caused this one: itself, or the wait that led to a run, or ended a sleep.
 * @param {Model} model
 * @param {Place} place
 */
export function wakeOf(model, place) {
  const style = model.styleOf(place);
  if (!style || style.arrow) return place;
  const neighbour = placeOfSpan(place.lane, place.index + (style.busy ? -1 : 1));
  return causeOf(model, neighbour) ? neighbour : place;
}

/**
 * How long each detail of a lane's busy spans lasts within a stretch, longest first.
 * @param {Model} model
 * @param {Lane} lane
 * @param {number} from
 * @param {number} to
 */
function sharesByDetail(model, lane, from, to) {
  /** @type {Map<Detail, Share & { most: number }>} */
  const shares = new Map(), { spans } = lane;
  for (let [index, end] = spans.between(from, to); index < end; index++) {
    const detail = model.detailOf({ lane, index }), time = Math.max(spans.starts[index], from);
    const length = (Math.min(spans.stops[index], to) - time) * spans.height(index);
    if (!detail || length <= 0 || !model.styleOf({ lane, index })?.busy) continue;
    const share = shares.get(detail) ?? { detail, length: 0, most: 0, longest: { lane, index, time } };
    shares.set(detail, share);
    share.length += length;
    if (length > share.most) Object.assign(share, { most: length, longest: { lane, index, time } });
  }
  return [...shares.values()].sort((a, b) => b.length - a.length);
}

/**
 * Who held what a span waited for, longest first. `place` is the holder's own span of what it mostly did meanwhile.
 * @param {Model} model
 * @param {Place} wait
 * @returns {{ label: string, length: number, place?: Place }[]}
 */
export function holdersOf(model, wait) {
  const resource = model.styleOf(wait)?.queue && model.detailOf(wait)?.lane;
  if (!resource) return [];
  const from = wait.lane.spans.starts[wait.index], to = wait.lane.spans.stops[wait.index];
  return sharesByDetail(model, resource, from, to).map(({ detail, length, longest: { time } }) => ({
    label: detail.text,
    length,
    get place() {
      // If the wait is in a lane beneath its thread's, so are the holds.
      const lane = detail.lane?.children.find((child) => child.data.name === wait.lane.data.name) ?? detail.lane;
      return lane && (sharesByDetail(model, lane, from, to)[0]?.longest
        ?? { lane, time, index: lane.spans.nearest(time, 0) });
    },
  }));
}

/**
 * Where a span leads, if anywhere, and what that is to it.
 * @param {Model} model
 * @param {Place} place
 * @returns {{ place: Place, meaning: string } | undefined}
 */
export function destinationOf(model, place) {
  if (model.styleOf(place)?.queue) {
    const holder = holdersOf(model, place)[0]?.place;
    return holder && { place: holder, meaning: "held by" };
  }
  const wake = wakeOf(model, place), lane = model.detailOf(wake)?.lane;
  if (!lane) return undefined;
  const time = wake.lane.spans.starts[wake.index];
  return { place: { lane, time, index: lane.spans.nearest(time, 0) }, meaning: model.styleOf(wake)?.detail ?? "" };
}

/**
 * What a thread was doing at a time. Of its lanes, one in which a span starts just then is preferred.
 * @param {Model} model
 * @param {number} tid
 * @param {number} time
 */
export function placeOfThread(model, tid, time) {
  const places = [...model.lanes.values()].filter((lane) => (lane.parent ?? lane).data.tid === tid)
    .map((lane) => ({ lane, time, index: lane.spans.nearest(time, 0) }));
  return places.findLast(({ lane, index }) => lane.spans.starts[index] === time)
    ?? places.find(({ index }) => index >= 0) ?? places.at(0);
}
