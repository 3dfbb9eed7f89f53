// The tooltip, which describes what is under the pointer now, also when the picture has changed beneath it.
import { find, placeBeside } from "../page/dom.js";
import { describe } from "./words.js";

const UNREMARKABLE_KINDS = ["user", "other", "thread"];

export class Tip {
  /** @type {[x: number, y: number] | null} */
  #pointer = null;

  /**
   * @param {HTMLElement} root
   * @param {import("./graph.js").Graph} graph
   */
  constructor(root, graph) {
    this.element = find(root, ".tip", HTMLElement);
    this.graph = graph;
    graph.canvas.addEventListener("mousemove", (event) => this.#moveTo([event.clientX, event.clientY]));
    graph.canvas.addEventListener("mouseleave", () => this.#moveTo(null));
    addEventListener("scroll", () => this.refresh(), { capture: true });
  }

  /** @param {[number, number] | null} pointer */
  #moveTo(pointer) {
    this.#pointer = pointer;
    this.refresh();
  }

  refresh() {
    const pointer = this.#pointer, node = pointer && this.graph.nodeAt(...pointer);
    this.element.hidden = !node;
    if (!pointer || !node) return;
    const { name, kind } = node.frame, title = UNREMARKABLE_KINDS.includes(kind) ? name : `${name} (${kind})`;
    this.element.textContent = [title, ...describe(this.graph.tree, node)].join("\n");
    placeBeside(this.element, ...pointer);
  }
}
