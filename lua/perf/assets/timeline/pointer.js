// The timeline under a mouse, a touchpad or fingers.
import { ROW, RULER } from "./stage.js";
import { REACH } from "./view.js";

const LONGEST_WHEEL_STEP = 50, WHEEL_PER_DOUBLING = 80;

/**
 * @typedef {import("./view.js").View} View
 * @typedef {import("./display.js").Display} Display
 * @typedef {{ x: number, y: number }} Point
 * @typedef {{ start: Point, now: Point, time: number }} Touch `time` is where it went down
 */

/**
 * @param {View} view
 * @param {Point} point
 */
function click(view, { x, y }) {
  const { stage } = view, row = stage.rowAt(y);
  if (y < RULER) view.range.set(null);
  else if (!row?.lane) view.toggleFold(row?.group);
  else if (x < stage.labelWidth) view.select({ lane: row.lane, index: -1, time: view.cursor });
  else view.select(view.placeAt(row.lane, stage.timeAt(x)));
}

/**
 * Keeps under each of two fingers the time that it went down on.
 * @param {View} view
 * @param {Touch[]} fingers
 */
function pinch(view, [one, other]) {
  const { stage } = view, timePerPixel = (other.time - one.time) / (other.now.x - one.now.x);
  if (timePerPixel > 0 && Number.isFinite(timePerPixel))
    view.show(one.time - (one.now.x - stage.labelWidth) * timePerPixel, stage.plotWidth * timePerPixel);
}

/**
 * @param {View} view
 * @param {Display} display
 */
function listenToDrags(view, display) {
  const { stage } = view, { canvas } = stage;
  /** @type {Map<number, Touch>} */
  const touches = new Map();
  let gesture = { selectsRange: false, hasMoved: false, scroll: 0 };

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const start = display.onCanvas(event);
    touches.set(event.pointerId, { start, now: start, time: stage.timeAt(start.x) });
    const selectsRange = start.y < RULER || event.shiftKey;
    gesture = { selectsRange, hasMoved: touches.size > 1, scroll: stage.element.scrollTop };
    if (event.pointerType !== "touch") canvas.setPointerCapture(event.pointerId); // a finger is captured already
  });
  canvas.addEventListener("pointermove", (event) => {
    const touch = touches.get(event.pointerId);
    if (!touch) return display.point(event);
    const { start } = touch, now = touch.now = display.onCanvas(event);
    gesture.hasMoved ||= Math.hypot(now.x - start.x, now.y - start.y) > REACH;
    if (!gesture.hasMoved) return;
    display.point();
    if (touches.size > 1) return pinch(view, [...touches.values()]);
    if (gesture.selectsRange) return view.selectRange(touch.time, stage.timeAt(now.x));
    view.show(stage.from + touch.time - stage.timeAt(now.x), stage.length);
    stage.element.scrollTop = gesture.scroll + start.y - now.y;
  });
  canvas.addEventListener("pointerup", (event) => {
    const touch = touches.get(event.pointerId);
    touches.delete(event.pointerId);
    if (touch && !gesture.hasMoved) click(view, touch.start);
  });
  canvas.addEventListener("pointercancel", (event) => touches.delete(event.pointerId));
}

/**
 * @param {View} view
 * @param {Display} display
 */
export function listenToPointer(view, display) {
  const { stage } = view, { canvas } = stage;
  listenToDrags(view, display);
  canvas.addEventListener("pointerleave", () => display.point());
  canvas.addEventListener("dblclick", () => display.hovered && view.fit(view.selected));
  // A pinch on a touchpad comes as the wheel with Ctrl.
  canvas.addEventListener("wheel", (event) => {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : ROW, { x, y } = display.onCanvas(event);
    const across = event.deltaX * unit, down = event.deltaY * unit;
    const step = Math.max(-LONGEST_WHEEL_STEP, Math.min(down, LONGEST_WHEEL_STEP));
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) view.pan((across || down) / stage.plotWidth);
    else if (event.ctrlKey || event.metaKey || y < RULER) view.zoom(2 ** (step / WHEEL_PER_DOUBLING), stage.timeAt(x));
    else return;
    event.preventDefault();
  }, { passive: false });
}
