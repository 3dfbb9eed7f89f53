// The picture of a tree. Rows are laid out only as far down as the reader has scrolled, and drawn only where seen.
import { find } from "../page/dom.js";
import { freshPen, keepDrawn } from "./canvas.js";
import { fillOf, INK, MATCH } from "./colours.js";

/**
 * @typedef {import("./tree.js").Node} Node
 * @typedef {import("./tree.js").Tree} Tree
 * @typedef {{ node: Node, x: number, width: number }} Box
 */

const ROW = 18, NARROWEST = 0.5, FONT = "12px monospace", ROWS_AHEAD = 8, EASY_TO_SEE = 8;

export class Graph {
  /** @type {Box[][]} by depth */
  rows = [];
  /** @type {Node | undefined} */
  zoomed;
  /** @type {Node | undefined} */
  selected;
  /** @type {Uint8Array} by function */
  matches = new Uint8Array();
  #isComplete = false;

  /**
   * @param {HTMLElement} root
   * @param {Tree} tree
   */
  constructor(root, tree) {
    this.tree = tree;
    this.pane = find(root, ".window", HTMLElement);
    this.sheet = find(this.pane, "div", HTMLElement);
    this.canvas = find(this.pane, "canvas", HTMLCanvasElement);
    this.pane.addEventListener("scroll", () => this.draw());
    keepDrawn(this.pane, () => {
      this.show(this.tree, this.zoomed);
      this.draw();
    });
  }

  /**
   * @param {Tree} tree
   * @param {Node | undefined} zoomed the node that fills the width, if not all the roots together
   */
  show(tree, zoomed) {
    const width = this.pane.clientWidth;
    this.tree = tree;
    this.zoomed = zoomed;
    this.#isComplete = false;
    this.rows = zoomed ? zoomed.line.map((node) => [{ node, x: 0, width }]) : [[]];
    if (!zoomed) this.#place(tree.roots, 0, width / this.#fullWidth(undefined), this.rows[0]);
  }

  /** @param {Node | undefined} zoomed */
  #fullWidth(zoomed) {
    return zoomed?.width ?? this.tree.roots.reduce((total, root) => total + root.width, 0);
  }

  /**
   * @param {Node[]} nodes
   * @param {number} x
   * @param {number} scale
   * @param {Box[]} row
   */
  #place(nodes, x, scale, row) {
    for (const node of nodes) {
      const width = node.width * scale;
      if (width >= NARROWEST) row.push({ node, x, width });
      x += width;
    }
  }

  /** @param {number} top where the pane is, or is about to be, scrolled to */
  #extend(top) {
    const wanted = (top + parseFloat(getComputedStyle(this.pane).maxHeight)) / ROW + ROWS_AHEAD;
    while (!this.#isComplete && this.rows.length < wanted) {
      /** @type {Box[]} */
      const row = [];
      for (const { node, x, width } of this.rows[this.rows.length - 1]) {
        this.#place(this.tree.childrenOf(node), x, width / node.width, row);
      }
      if (row.length) this.rows.push(row);
      else this.#isComplete = true;
    }
    this.canvas.style.height = "0";
    this.sheet.style.height = `${this.rows.length * ROW}px`;
    this.canvas.style.height = `${this.pane.clientHeight}px`;
  }

  /** @param {number} depth */
  scrollTo(depth) {
    const y = depth * ROW, { scrollTop, clientHeight } = this.pane;
    if (y >= scrollTop && y + ROW <= scrollTop + clientHeight) return;
    this.#extend(y);
    this.pane.scrollTop = y - this.pane.clientHeight / 2;
  }

  draw() {
    this.#extend(this.pane.scrollTop);
    const pen = freshPen(this.canvas), { scrollTop, clientHeight } = this.pane, first = Math.floor(scrollTop / ROW);
    pen.font = FONT;
    const character = pen.measureText("m").width;
    for (const row of this.rows.slice(first, first + clientHeight / ROW + 2)) {
      for (const box of row) this.#drawBox(pen, box, box.node.depth * ROW - scrollTop, character);
    }
    const outlined = this.selected && this.rows[this.selected.depth]?.find((box) => box.node === this.selected);
    if (!outlined) return;
    pen.globalAlpha = 1;
    pen.lineWidth = 2;
    pen.strokeStyle = getComputedStyle(this.canvas).color;
    pen.strokeRect(outlined.x + 1, outlined.node.depth * ROW - scrollTop, Math.max(outlined.width - 2, 1), ROW - 1);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Box} box
   * @param {number} y
   * @param {number} character its width
   */
  #drawBox(pen, { node, x, width }, y, character) {
    const room = Math.floor((width - 6) / character), { name, func } = node.frame;
    pen.globalAlpha = this.zoomed && node.depth < this.zoomed.depth ? 0.7 : 1;
    pen.fillStyle = this.matches[func] ? MATCH : fillOf(this.tree.scope, node);
    pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
    if (room < 3) return;
    pen.fillStyle = INK;
    pen.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name, x + 3, y + ROW - 5, width - 6);
  }

  /**
   * @param {number} clientX
   * @param {number} clientY
   */
  nodeAt(clientX, clientY) {
    const { left, top } = this.canvas.getBoundingClientRect(), x = clientX - left;
    const row = this.rows[Math.floor((clientY - top + this.pane.scrollTop) / ROW)];
    return row?.find((box) => x >= box.x && x < box.x + box.width)?.node;
  }

  /**
   * The node that an arrow key leads to.
   * @param {Node} node
   * @param {"up" | "down" | "left" | "right"} way
   */
  beside(node, way) {
    if (way === "up") return node.parent ?? undefined;
    if (way === "down") {
      const towardsZoom = this.zoomed?.line[node.depth + 1];
      return towardsZoom ?? [...this.tree.childrenOf(node)].sort((a, b) => b.width - a.width)[0];
    }
    const row = this.rows[node.depth] ?? [];
    return row[row.findIndex((box) => box.node === node) + (way === "left" ? -1 : 1)]?.node;
  }

  /**
   * A zoom at which a node can be seen: the present one, or else the widest.
   * @param {Node} node
   */
  zoomFor(node) {
    const { line } = node, { zoomed } = this;
    /** @param {Node | undefined} zoom */
    const isWideIn = (zoom) => node.width / this.#fullWidth(zoom) * this.pane.clientWidth >= EASY_TO_SEE;
    if (zoomed && (zoomed.line.includes(node) || line.includes(zoomed) && isWideIn(zoomed))) return zoomed;
    return isWideIn(undefined) ? undefined : line.find(isWideIn);
  }
}
