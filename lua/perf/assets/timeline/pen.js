// Boxes and text on a canvas, in the page's colours.

export class Pen {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const css = getComputedStyle(canvas);
    /** @type {(name: string, otherwise: string) => string} */
    const color = (name, otherwise) => css.getPropertyValue(name).trim() || otherwise;
    this.theme = {
      surface: color("--surface", "#fff"), band: color("--background", "#f5f6f8"), text: color("--text", "#1c2128"),
      muted: color("--muted", "#5f6b7a"), border: color("--border", "#dde1e7"), accent: color("--accent", "#1f62c9"),
    };
    this.font = `12px ${css.fontFamily}`;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.context.font = this.font;
    this.context.textBaseline = "middle";
  }

  /**
   * @param {string} color
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  box(color, x, y, width, height, opacity = 1) {
    this.context.globalAlpha = opacity;
    this.context.fillStyle = color;
    this.context.fillRect(x, y, width, height);
    this.context.globalAlpha = 1;
  }

  /** @param {string} text */
  widthOf(text) {
    return this.context.measureText(text).width;
  }

  /**
   * Draws as much of the text as fits in the room.
   * @param {string} color
   * @param {string} text
   * @param {number} x
   * @param {number} y
   */
  text(color, text, x, y, room = Infinity) {
    for (let length = text.length, width = this.widthOf(text); width > room && length > 0; width = this.widthOf(text)) {
      length = Math.min(length - 1, Math.floor(length * room / width));
      text = `${text.slice(0, Math.max(length, 0))}…`;
    }
    this.context.fillStyle = color;
    this.context.fillText(text, x, y);
  }
}

/** @param {string} color as #rrggbb */
function channels(color) {
  return [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
}

/**
 * A colour as one pixel of an ImageData.
 * @param {string} color
 */
export function pixelOf(color) {
  return new Uint32Array(Uint8Array.of(...channels(color), 255).buffer)[0];
}

/**
 * The colour of text that can be read on this one.
 * @param {string} color
 */
export function inkOn(color) {
  const [red, green, blue] = channels(color);
  return 0.3 * red + 0.59 * green + 0.11 * blue > 150 ? "#1c2128" : "#fff";
}
