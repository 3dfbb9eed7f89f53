// A flame graph in a page. Controls change the address, and `update` draws what it says, redoing only the steps that a
// change affects: profile, reshaped paths, scope, tree, picture.
import { Address, prefixFor } from "../page/address.js";
import { dataOf, find } from "../page/dom.js";
import { TimeRange } from "../page/time-range.js";
import { onKeys } from "./canvas.js";
import { explain, fillControls, patternsIn, ruleButtons } from "./controls.js";
import { detailsOf } from "./details.js";
import { Graph } from "./graph.js";
import { NO_FUNCTION, Profile } from "./profile.js";
import { reshape } from "./reshape.js";
import { Scope } from "./scope.js";
import { Search } from "./search.js";
import { Strip } from "./strip.js";
import { Tip } from "./tip.js";
import { Tree } from "./tree.js";
import { percent } from "./words.js";

/**
 * @typedef {import("./tree.js").Node} Node
 * @typedef {import("./controls.js").Rule} Rule
 * @typedef {typeof DEFAULTS} View
 */

const DEFAULTS = {
  focus: "", hide: "", hideBinary: "", collapse: false, group: "", inverted: false, zoom: "", selected: "", search: "",
  expression: false,
};

class FlameGraph {
  /** @type {number[]} the functions that match the search and are in view */
  #matched = [];
  #matchedShare = "";
  /** @type {string | undefined} */
  #searchProblem;

  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    this.profile = new Profile(dataOf(root));
    const { moments, names } = this.profile;
    this.address = new Address(prefixFor("flame"), DEFAULTS, (view, before) => {
      this.#update((...fields) => fields.some((field) => field !== "time" && view[field] !== before[field]));
    });
    this.range = moments && new TimeRange(moments.origin, () => this.#update((...fields) => fields.includes("time")));
    this.strip = moments && this.range && new Strip(root, moments, this.range);
    this.search = new Search(names, (found) => this.#showFound(found));
    this.paths = this.#reshaped();
    this.tree = new Tree(this.#scope(), this.address.values.inverted);
    this.graph = new Graph(root, this.tree);
    this.tip = new Tip(root, this.graph);

    fillControls(root, this.profile);
    this.#listenToControls();
    this.#listenToGraph();
    this.#show(true, () => true);
  }

  /** @param {string} name */
  #button(name) {
    return find(this.root, `[name=${name}]`, HTMLButtonElement);
  }

  /** @param {string} name */
  #input(name) {
    return find(this.root, `[name=${name}]`, HTMLInputElement);
  }

  #reshaped() {
    const { focus, hide, hideBinary, collapse } = this.address.values;
    return reshape(this.profile,
      { focus: patternsIn(focus), hide: patternsIn(hide), hideBinary: patternsIn(hideBinary), collapse });
  }

  #scope() {
    return new Scope(this.profile, this.paths, this.address.values.group, this.range?.value ?? null);
  }

  /** @typedef {(...fields: (keyof View | "time")[]) => boolean} Changed whether any of the fields has changed */

  /** @param {Changed} changed */
  #update(changed) {
    const hasNewPaths = changed("focus", "hide", "hideBinary", "collapse");
    const hasNewScope = hasNewPaths || changed("group", "time"), hasNewTree = hasNewScope || changed("inverted");
    if (hasNewPaths) this.paths = this.#reshaped();
    if (hasNewTree) this.tree = new Tree(hasNewScope ? this.#scope() : this.tree.scope, this.address.values.inverted);
    this.#show(hasNewTree, changed);
  }

  /**
   * @param {boolean} hasNewTree
   * @param {Changed} changed
   */
  #show(hasNewTree, changed) {
    const { root, graph, tree } = this, view = this.address.values;
    if (hasNewTree) {
      explain(root, tree.scope);
      this.strip?.show(tree.scope.includes);
      find(root, ".empty", HTMLElement).hidden = tree.roots.length > 0;
      const buttons = ruleButtons(view, (rule, field) => this.#setRule(rule, field));
      find(root, ".rules", HTMLElement).replaceChildren(...buttons);
      this.#countMatches();
    }
    if (hasNewTree || changed("zoom")) graph.show(tree, tree.follow(view.zoom));
    if (hasNewTree || changed("selected")) {
      graph.selected = this.#selection();
      find(root, ".details", HTMLElement).replaceChildren(...detailsOf(tree, graph.selected, {
        select: (func) => {
          this.#select(tree.locate(func));
          graph.canvas.focus({ preventScroll: true });
        },
        addRule: (rule, pattern) => this.#addRule(rule, pattern),
      }));
    }
    if (graph.selected && changed("selected")) graph.scrollTo(graph.selected.depth);
    else if (changed("zoom", "inverted", "group", "focus")) graph.scrollTo(graph.zoomed?.depth ?? 0);
    this.#button("reset").disabled = !graph.zoomed;
    this.#showMatched();
    graph.draw();
    this.tip.refresh();
    if (changed("search", "expression")) this.search.start(view.search, view.expression);
  }

  // When the selected box is not in this tree, its function stays selected.
  #selection() {
    const path = this.address.values.selected, node = this.tree.follow(path);
    if (!path || node?.path === path) return node;
    const func = this.profile.frames[Number(path.split("_").pop())]?.func;
    return func ? this.tree.locate(func) : undefined;
  }

  /**
   * Zooms too if the node could not be seen otherwise.
   * @param {Node | undefined} node
   */
  #select(node) {
    if (node) this.address.adjust({ selected: node.path, zoom: this.graph.zoomFor(node)?.path ?? "" });
  }

  /** @param {Node | undefined} node */
  #zoom(node) {
    if (node) this.address.set({ selected: node.path, zoom: node.parent || node.isGone ? node.path : "" });
  }

  /**
   * @param {Rule} rule
   * @param {string} field
   */
  #setRule(rule, field) {
    this.address.set({ [rule]: field, zoom: "" });
    this.graph.canvas.focus({ preventScroll: true }); // the button that did it is gone
  }

  /**
   * A new focus replaces the old one, and hiding adds up.
   * @param {Rule} rule
   * @param {string} pattern
   */
  #addRule(rule, pattern) {
    const others = rule === "focus" ? [] : patternsIn(this.address.values[rule]);
    this.#setRule(rule, [...new Set([...others, pattern])].join("\n"));
  }

  /** @param {import("./search.js").Found} found */
  #showFound({ matches, problem }) {
    matches[NO_FUNCTION] = 0;
    this.graph.matches = matches;
    this.#searchProblem = problem;
    this.#countMatches();
    this.#showMatched();
    this.graph.draw();
  }

  #countMatches() {
    const { scope } = this.tree, { matches } = this.graph;
    const { functions, weight } = matches.includes(1) ? scope.find(matches) : { functions: [], weight: 0 };
    this.#matched = functions;
    this.#matchedShare = percent(weight, scope.total);
  }

  #selectedMatch() {
    return this.#matched.indexOf(this.graph.selected?.frame.func ?? NO_FUNCTION);
  }

  #showMatched() {
    const output = find(this.root, "[name=matched]", HTMLOutputElement), count = this.#matched.length;
    const which = this.#selectedMatch() < 0 ? "" : `${this.#selectedMatch() + 1} of `;
    const functions = count > 1 ? "functions" : "function";
    const result = count ? `${which}${count} ${functions}, ${this.#matchedShare} of all` : "No match";
    output.value = this.address.values.search && (this.#searchProblem ?? result);
    output.classList.toggle("wrong", Boolean(this.#searchProblem));
    this.#button("next").disabled = !count;
  }

  /** @param {boolean} backwards */
  #nextMatch(backwards) {
    const at = this.#selectedMatch(), count = this.#matched.length;
    const next = backwards ? Math.max(at, 0) + count - 1 : at + 1;
    if (count) this.#select(this.tree.locate(this.#matched[next % count]));
  }

  #listenToControls() {
    const { address, root } = this, pattern = this.#input("pattern");
    address.bind("group", find(root, "[name=group]", HTMLSelectElement));
    for (const name of /** @type {const} */ (["inverted", "collapse", "search", "expression"])) {
      address.bind(name, this.#input(name));
    }
    this.#button("reset").onclick = () => address.set({ zoom: "" });
    this.#button("next").onclick = () => this.#nextMatch(false);
    onKeys(this.#input("search"), { Enter: (event) => this.#nextMatch(event.shiftKey) });
    find(root, ".reshape", HTMLFormElement).onsubmit = (event) => {
      event.preventDefault();
      const rule = /** @type {Rule} */ (find(root, "[name=rule]", HTMLSelectElement).value);
      if (pattern.value.trim()) this.#addRule(rule, pattern.value.trim());
      pattern.value = "";
    };
  }

  #listenToGraph() {
    const { graph } = this, { canvas } = graph;
    /** @param {"up" | "down" | "left" | "right"} way */
    const move = (way) => () =>
      this.#select(graph.selected ? graph.beside(graph.selected, way) : graph.zoomed ?? this.tree.roots[0]);
    canvas.onclick = (event) => this.#zoom(graph.nodeAt(event.clientX, event.clientY));
    onKeys(canvas, {
      ArrowUp: move("up"),
      ArrowDown: move("down"),
      ArrowLeft: move("left"),
      ArrowRight: move("right"),
      Enter: () => this.#zoom(graph.selected),
      Escape: () => this.address.set(graph.zoomed ? { zoom: "" } : { selected: "" }),
      "/": () => this.#input("search").focus(),
      n: () => this.#nextMatch(false),
      N: () => this.#nextMatch(true),
    });
  }
}

/** @param {HTMLElement} root */
export function start(root) {
  return new FlameGraph(root);
}
