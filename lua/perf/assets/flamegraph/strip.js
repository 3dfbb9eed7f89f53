// The weight of the profile over time, in which a range is selected by mouse or keys.
import { find } from "../page/dom.js";
import { formatDuration } from "../page/time.js";
import { formatRange } from "../page/time-range.js";
import { freshPen, keepDrawn, onKeys } from "./canvas.js";

/**
 * @typedef {import("./profile.js").Moments} Moments
 * @typedef {import("../page/time-range.js").TimeRange} TimeRange
 */

const BAR = 3, MOMENTS_IN_BAR = 10, FEWEST_BARS = 50, KEY_STEPS = 50, SHORTEST_DRAG = 3;

export class Strip {
  /** @type {Uint8Array} by stack */
  #includes = new Uint8Array();
  /** Where the keys are, and where their selection began, in steps. */
  #cursor = 0;
  #anchor = 0;

  /**
   * @param {HTMLElement} root
   * @param {Moments} moments
   * @param {TimeRange} range
   */
  constructor(root, moments, range) {
    const element = find(root, ".strip", HTMLElement);
    element.hidden = false;
    this.canvas = find(element, "canvas", HTMLCanvasElement);
    this.caption = find(element, "output", HTMLOutputElement);
    this.moments = moments;
    this.range = range;
    this.canvas.addEventListener("pointerdown", (event) => event.button === 0 && this.#drag(event));
    onKeys(this.canvas, {
      ArrowLeft: (event) => this.#moveTo(this.#cursor - 1, event.shiftKey),
      ArrowRight: (event) => this.#moveTo(this.#cursor + 1, event.shiftKey),
      Home: (event) => this.#moveTo(0, event.shiftKey),
      End: (event) => this.#moveTo(KEY_STEPS, event.shiftKey),
      Escape: () => range.set(null),
    });
    for (const name of ["focus", "blur"]) this.canvas.addEventListener(name, () => this.#draw());
    keepDrawn(this.canvas, () => this.#draw());
  }

  /**
   * @param {number} a
   * @param {number} b fractions of the whole time
   */
  #select(a, b) {
    const [from, to] = [a, b].sort((x, y) => x - y).map((at) => Math.min(Math.max(at, 0), 1) * this.moments.length);
    this.range.adjust(from < to ? [from, to] : null);
  }

  /** @param {PointerEvent} down */
  #drag(down) {
    const { canvas } = this, { left, width } = canvas.getBoundingClientRect(), listening = new AbortController();
    let hasMoved = false;
    canvas.setPointerCapture(down.pointerId);
    canvas.addEventListener("pointermove", (move) => {
      hasMoved ||= Math.abs(move.clientX - down.clientX) >= SHORTEST_DRAG;
      if (hasMoved) this.#select((down.clientX - left) / width, (move.clientX - left) / width);
    }, { signal: listening.signal });
    canvas.addEventListener("pointerup", () => hasMoved || this.range.set(null), { signal: listening.signal });
    for (const end of ["pointerup", "pointercancel"]) {
      canvas.addEventListener(end, () => listening.abort(), { signal: listening.signal });
    }
  }

  /**
   * @param {number} step
   * @param {boolean} selects
   */
  #moveTo(step, selects) {
    this.#cursor = Math.min(Math.max(step, 0), KEY_STEPS);
    if (selects) this.#select(this.#anchor / KEY_STEPS, this.#cursor / KEY_STEPS);
    else this.#anchor = this.#cursor;
    this.#draw();
  }

  /** @param {Uint8Array} includes the stacks to show */
  show(includes) {
    const { origin, length, slice } = this.moments, range = this.range.value;
    this.#includes = includes;
    if (range) {
      const selected = range[1] - range[0], isCoarse = slice * 100 > selected;
      const rounding = isCoarse ? `, in steps of ${formatDuration(slice)}` : "";
      this.caption.value = `${formatDuration(selected)} selected${rounding}: --time ${formatRange(origin, range)}`;
    } else {
      this.caption.value = `${formatDuration(length)} in all. Drag to select a range of time.`;
    }
    this.#draw();
  }

  // Each bar has a whole number of slices, or steady work would look striped.
  #bars() {
    const { stacks, slices, weights, length, slice } = this.moments;
    const most = Math.min(this.canvas.clientWidth / BAR, Math.max(stacks.length / MOMENTS_IN_BAR, FEWEST_BARS));
    const slicesInBar = Math.ceil(length / slice / Math.max(most, 1));
    const heights = new Float64Array(Math.ceil(length / slice / slicesInBar));
    for (let i = 0; i < stacks.length; i++) {
      if (this.#includes[stacks[i]]) heights[Math.floor(slices[i] / slicesInBar)] += weights[i];
    }
    return { heights, duration: slicesInBar * slice };
  }

  #draw() {
    const { canvas } = this, { clientWidth: width, clientHeight: height } = canvas, pen = freshPen(canvas);
    const style = getComputedStyle(canvas), scale = width / this.moments.length, range = this.range.value;
    const { heights, duration } = this.#bars(), highest = Math.max(...heights);
    pen.fillStyle = style.getPropertyValue("--series-2");
    heights.forEach((weight, i) => {
      const left = Math.round(i * duration * scale), right = Math.round((i + 1) * duration * scale);
      if (weight > 0) pen.fillRect(left, height, right - left, -Math.max(weight / highest * (height - 2), 1));
    });
    pen.fillStyle = style.getPropertyValue("--accent");
    if (canvas.matches(":focus-visible")) pen.fillRect((width - 2) * this.#cursor / KEY_STEPS, 0, 2, height);
    if (!range) return;
    for (const edge of range) pen.fillRect(edge * scale - 1, 0, 2, height);
    pen.globalAlpha = 0.3;
    pen.fillRect(range[0] * scale, 0, (range[1] - range[0]) * scale, height);
  }
}
