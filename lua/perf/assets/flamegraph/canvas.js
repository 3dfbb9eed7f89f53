// What the graph and the time strip share as canvases.

/**
 * Clears a canvas, gives it the screen's resolution, and returns a pen that counts in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function freshPen(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/**
 * Calls `redraw` when an element's width, the window's height or the colour scheme changes.
 * @param {HTMLElement} element
 * @param {() => void} redraw
 */
export function keepDrawn(element, redraw) {
  let width = NaN; // so the first size counts as a change: a scroll bar may have come and gone while the page loaded
  new ResizeObserver(() => {
    if (element.clientWidth !== width) requestAnimationFrame(redraw);
    width = element.clientWidth;
  }).observe(element);
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}

/**
 * Runs the action for a key, unless the key is meant for the browser.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions by `event.key`
 */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key](event);
  });
}
