// The call tree. A node is a set of stacks, which is split into children only when they are asked for, so the work
// follows the picture and not the size of the profile.
import { NO_FUNCTION } from "./profile.js";

/**
 * @typedef {import("./scope.js").Scope} Scope
 * @typedef {import("./profile.js").Frame} Frame
 */

export class Node {
  weight = 0;
  base = 0;
  /** Its stacks are those of its tree's `order`, from here up to `to`. */
  from = 0;
  to = 0;
  /** @type {Node[] | null} */
  children = null;

  /**
   * @param {Frame} frame
   * @param {Node | null} parent
   * @param {boolean} isGone whether it lies under the root of what has gone since the base
   */
  constructor(frame, parent, isGone) {
    this.frame = frame;
    this.parent = parent;
    this.isGone = isGone;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  get width() {
    return this.isGone ? this.base : this.weight;
  }

  /** Its ancestors and itself, the root first. */
  get line() {
    const nodes = [];
    for (let /** @type {Node | null} */ node = this; node; node = node.parent) nodes.push(node);
    return nodes.reverse();
  }

  /** Its name in the address. */
  get path() {
    return this.line.map((node) => node.frame.number).join("_");
  }
}

export class Tree {
  /** @type {Node[]} "all", and in a comparison "[gone]", as far as they have a width */
  roots = [];

  /**
   * @param {Scope} scope
   * @param {boolean} inverted
   */
  constructor(scope, inverted) {
    const gone = scope.stacks.filter((stack) => scope.profile.isGone[stack]), present = scope.stacks.length;
    this.scope = scope;
    this.inverted = inverted;
    this.order = new Int32Array(present + gone.length);
    this.order.set(scope.stacks);
    this.order.set(gone, present);
    this.unsplit = new Int32Array(present);
    this.childIndexes = new Int32Array(present);
    this.childIndexOfFrame = new Int32Array(scope.profile.frames.length);
    this.#plant("all", 0, present, false);
    this.#plant("[gone]", present, this.order.length, true);
  }

  /**
   * @param {string} name
   * @param {number} from
   * @param {number} to
   * @param {boolean} isGone
   */
  #plant(name, from, to, isGone) {
    const root = new Node({ number: isGone ? -2 : -1, name, kind: "other", func: NO_FUNCTION, order: 0 }, null, isGone);
    root.from = from;
    root.to = to;
    for (let at = from; at < to; at++) {
      root.weight += this.scope.weights[this.order[at]];
      root.base += this.scope.bases[this.order[at]];
    }
    if (root.width > 0) this.roots.push(root);
  }

  /** @param {Node} node */
  childrenOf(node) {
    return (node.children ??= this.#split(node));
  }

  /**
   * Makes a node's children, and puts its stacks in their order, with those that end in the node last.
   * @param {Node} node
   */
  #split(node) {
    const { order, unsplit, childIndexes, childIndexOfFrame, inverted } = this, { from, depth } = node;
    const { paths: { starts, places }, weights, bases, profile: { frames, frameOfPlace } } = this.scope;
    const count = node.to - from;
    /** @type {Node[]} */
    const children = [];
    for (let i = 0; i < count; i++) {
      const stack = (unsplit[i] = order[from + i]), start = starts[stack], stop = starts[stack + 1];
      childIndexes[i] = -1;
      if (depth >= stop - start) continue;
      const frame = frameOfPlace[places[inverted ? stop - 1 - depth : start + depth]];
      let index = childIndexOfFrame[frame]; // which may be left from another node
      if (index >= children.length || children[index].frame.number !== frame) {
        index = childIndexOfFrame[frame] = children.push(new Node(frames[frame], node, node.isGone)) - 1;
      }
      const child = children[(childIndexes[i] = index)];
      child.weight += weights[stack];
      child.base += bases[stack];
      child.to++;
    }
    let end = from;
    for (const child of children) {
      child.from = end;
      end += child.to;
      child.to = child.from;
    }
    for (let i = 0; i < count; i++) order[childIndexes[i] < 0 ? end++ : children[childIndexes[i]].to++] = unsplit[i];
    if (children.length < 2) return children[0]?.width > 0 ? children : [];
    return children.filter((child) => child.width > 0)
      .sort((a, b) => (inverted ? b.width - a.width : 0) || a.frame.order - b.frame.order);
  }

  /**
   * The last node of a path that exists.
   * @param {string} path
   */
  follow(path) {
    /** @type {Node | undefined} */
    let node;
    for (const number of path ? path.split("_").map(Number) : []) {
      /** @type {Node | undefined} */
      const next = (node ? this.childrenOf(node) : this.roots).find((each) => each.frame.number === number);
      if (!next) break;
      node = next;
    }
    return node;
  }

  /**
   * A node of a function, found by always taking the branch in which it weighs most.
   * @param {number} func
   */
  locate(func) {
    const { scope, order } = this, isThrough = new Uint8Array(scope.profile.count);
    for (const stack of scope.stacks) isThrough[stack] = Number(scope.passesThrough(stack, func));
    /** @param {Node} node */
    const weightIn = (node) => {
      const widths = node.isGone ? scope.bases : scope.weights;
      let weight = 0;
      for (let at = node.from; at < node.to; at++) if (isThrough[order[at]]) weight += widths[order[at]];
      return weight;
    };
    let node = this.roots.find((root) => weightIn(root) > 0);
    while (node && node.frame.func !== func) {
      const children = this.childrenOf(node), weights = children.map(weightIn);
      node = children[weights.indexOf(weights.reduce((a, b) => Math.max(a, b), 0))];
    }
    return node;
  }
}
