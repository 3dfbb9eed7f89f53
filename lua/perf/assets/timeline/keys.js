// The timeline's keys, and the buttons that stand for them.
import { find } from "../page/dom.js";

const PAN = 0.2;
/** @type {Record<string, string>} */
const ALIASES = { "=": "+", h: "ArrowLeft", l: "ArrowRight", k: "ArrowUp", j: "ArrowDown" };

/**
 * @param {HTMLElement} root
 * @param {import("./view.js").View} view
 * @param {import("./display.js").Display} display
 */
export function listenToKeys(root, view, display) {
  const { stage } = view, filter = find(root, ".filter", HTMLInputElement);
  const inHand = () => view.selected ?? display.hovered;

  /** @param {number} factor */
  function zoom(factor) {
    const pointed = display.hovered?.time ?? NaN;
    view.zoom(factor, stage.contains(pointed) ? pointed : view.cursor);
  }

  /**
   * A key that moves the selection takes over from the mouse, whose tooltip would be about something else.
   * @param {() => void} move
   */
  const moving = (move) => () => {
    move();
    display.point();
  };

  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    "+": () => zoom(1 / 2),
    "-": () => zoom(2),
    "0": () => view.show(0, Infinity, "set"),
    ArrowLeft: () => view.pan(-PAN),
    ArrowRight: () => view.pan(PAN),
    ArrowUp: moving(() => view.stepLane(-1)),
    ArrowDown: moving(() => view.stepLane(1)),
    n: moving(() => view.stepSpan(1)),
    p: moving(() => view.stepSpan(-1)),
    f: moving(() => view.fit(inHand())),
    w: moving(() => view.followLink(inHand())),
    b: moving(() => view.retrace()),
    "Shift+ArrowLeft": () => view.extendRange(-1),
    "Shift+ArrowRight": () => view.extendRange(1),
    "[": () => view.markRange("start"),
    "]": () => view.markRange("end"),
    z: () => view.zoomToRange(),
    c: () => view.toggleFold(inHand()?.lane.group),
    s: () => view.nextOrder(),
    "/": () => filter.focus(),
    Escape: () => view.range.value ? view.range.set(null) : view.select(undefined),
  };

  document.addEventListener("keydown", (event) => {
    const { key, target } = event, name = event.shiftKey && key.startsWith("Arrow") ? `Shift+${key}` : key;
    const action = actions[ALIASES[name] ?? name];
    const isOurs = target instanceof Node && root.contains(target) || target === document.body && display.pointer;
    const isTyped = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    const isShortcut = event.metaKey || (event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph");
    if (!action || !isOurs || isTyped || isShortcut) return;
    event.preventDefault();
    action();
  });
  filter.addEventListener("keydown", (event) => {
    if (event.key === "Enter") stage.element.focus();
  });
  for (const button of /** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll("[data-key]"))) {
    button.addEventListener("click", () => {
      // A button that hides itself would take the focus with it.
      if (button.closest(".status")) stage.element.focus({ preventScroll: true });
      actions[button.dataset.key ?? ""]?.();
    });
  }
}
