// Making and finding elements. Strings become text nodes, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[NoInfer<Tag>]>} [properties]
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * The first element that a selector finds, which must be of this class.
 * @template {Element} Found
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => Found} type
 */
export function find(root, selector, type) {
  const found = root.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page lacks ${selector}`);
  return found;
}

/**
 * The data that a widget was written with.
 * @param {ParentNode} root
 */
export function dataOf(root) {
  return JSON.parse(find(root, 'script[type="application/json"]', HTMLScriptElement).text);
}

/**
 * Puts a fixed element beside a point of the window, on the side where it fits.
 * @param {HTMLElement} tip
 * @param {number} x
 * @param {number} y
 */
export function placeBeside(tip, x, y) {
  const GAP = 14;
  /** @type {(at: number, size: number, limit: number) => string} */
  const beside = (at, size, limit) => `${at + GAP + size > limit ? Math.max(at - GAP - size, 0) : at + GAP}px`;
  tip.style.left = tip.style.top = "0";
  const { offsetWidth, offsetHeight } = tip;
  tip.style.left = beside(x, offsetWidth, document.documentElement.clientWidth);
  tip.style.top = beside(y, offsetHeight, innerHeight);
}
