// Which names match the search box. A regular expression can take for ever, so it runs in a worker that can be stopped.

/** @typedef {{ matches: Uint8Array, problem?: string }} Found */

const PATIENCE_MS = 3000;

// This runs in the worker, and so uses nothing around it.
function serve() {
  /** @type {string[]} */
  let names = [];
  onmessage = ({ data }) => {
    if (Array.isArray(data)) names = data;
    else postMessage(Uint8Array.from(names, (name) => Number(data.test(name))));
  };
}

export class Search {
  /** @type {Worker | undefined} */
  #worker;
  /** @type {number | undefined} is set while the worker is busy */
  #timer;

  /**
   * @param {string[]} names
   * @param {(found: Found) => void} onFound
   */
  constructor(names, onFound) {
    this.names = names;
    this.lowerCaseNames = names.map((name) => name.toLowerCase());
    this.onFound = onFound;
  }

  /**
   * Abandons the search before it. Case does not matter.
   * @param {string} text
   * @param {boolean} isExpression
   */
  start(text, isExpression) {
    this.#stopWorker();
    if (text && isExpression) return this.#startExpression(text);
    const wanted = text.toLowerCase(), names = text ? this.lowerCaseNames : [];
    this.onFound({ matches: Uint8Array.from(names, (name) => Number(name.includes(wanted))) });
  }

  #stopWorker() {
    if (this.#timer === undefined || !this.#worker) return;
    clearTimeout(this.#timer);
    this.#worker.onmessage = null;
    this.#worker.terminate();
    this.#worker = this.#timer = undefined;
  }

  /** @param {string} problem */
  #fail(problem) {
    this.#stopWorker();
    this.onFound({ matches: new Uint8Array(), problem });
  }

  /** @param {string} text */
  #startExpression(text) {
    let expression;
    try {
      expression = new RegExp(text, "i");
    } catch (error) {
      return this.#fail(`Not a regular expression: ${String(error).split(": ").pop()}`);
    }
    this.#worker ??= this.#makeWorker();
    this.#worker.postMessage(expression);
    this.#timer = setTimeout(() => this.#fail("This expression takes too long"), PATIENCE_MS);
  }

  #makeWorker() {
    const worker = new Worker(URL.createObjectURL(new Blob([`(${serve})()`], { type: "text/javascript" })));
    worker.postMessage(this.names);
    worker.onmessage = ({ data }) => {
      clearTimeout(this.#timer);
      this.#timer = undefined;
      this.onFound({ matches: data });
    };
    return worker;
  }
}
