// What the parts of the editor have in common: the page's words and routes, and the making of elements.
export const root = document.getElementById("editor");
export const routes = JSON.parse(root.dataset.routes);
export const byID = (id) => document.getElementById(id);

const words = JSON.parse(root.dataset.words);

/** @param {string} key @param {...unknown} values for each %s @returns {string} */
export const say = (key, ...values) => words[key].replace(/%s/g, () => values.shift());

/** @param {string} tag @param {object} properties @param {...(Node | string)} children @returns {HTMLElement} */
export function make(tag, { dataset, ...properties }, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  Object.assign(element.dataset, dataset);
  element.append(...children);
  return element;
}

/** @param {{problem: string, mend?: string}} fault */
export const worded = ({ problem, mend }) => (mend ? `${problem}; ${mend}` : problem);

/** A list of buttons is made anew, and the focus stays on the one of the same value. @param {HTMLElement} holder @param {HTMLElement[]} buttons */
export function refill(holder, buttons) {
  const focused = holder.contains(document.activeElement) && document.activeElement.value;
  holder.replaceChildren(...buttons);
  buttons.find((button) => button.value === focused)?.focus();
}
