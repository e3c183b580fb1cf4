// Fetches the workbench's parts, and readies an action's dialog for some breaks.
import { htmx } from "../third_party/htmx.js";
import { toast } from "../ui/page.js";
import { idOf } from "./selection.js";

/** @typedef {{ ids: string[] } | { all: true, filter: object }} Targets  IDs have their versions */

/** @type {WeakMap<Element, AbortController>} */
const underWay = new WeakMap();

/** Fills an element with a part, unless a later call for it comes first. @param {HTMLElement} into @param {string} url @param {object} [body] @returns {Promise<boolean>} */
export async function load(into, url, body) {
  underWay.get(into)?.abort();
  const own = new AbortController();
  underWay.set(into, own);
  into.classList.add("htmx-request");
  try {
    const headers = { "HX-Request": "true", "HX-Current-URL": location.href, "Content-Type": "application/json" };
    const response = await fetch(url, { method: body ? "POST" : "GET", body: body && JSON.stringify(body), headers, signal: own.signal });
    if (response.headers.has("HX-Redirect")) location.assign(response.headers.get("HX-Redirect"));
    const part = await response.text();
    if (own.signal.aborted || !into.isConnected || !response.headers.get("Content-Type")?.startsWith("text/html")) return false;
    into.replaceChildren(); // or an open <details> of the old part would close the new one of its name
    htmx.swap(into, part, { swapStyle: "innerHTML" });
    return true;
  } catch {
    if (!own.signal.aborted) toast(document.getElementById("toasts").dataset.unreachable, "bad");
    return false;
  } finally {
    if (!own.signal.aborted) into.classList.remove("htmx-request");
  }
}

/** Shows what some breaks come to, as they are now. @param {HTMLElement} into @param {Targets} targets @param {string} [action] */
export function weigh(into, targets, action = "") {
  const home = into.closest("[data-breaks]").dataset.breaks;
  return load(into, `${home}/selection?for=${action}`, targets.ids ? { ids: targets.ids.map(idOf) } : targets);
}

/** Opens a dialog, which can be sent once it has shown what it is for. @param {string} action @param {Targets} targets @returns {HTMLFormElement | undefined} */
export function act(action, targets) {
  const dialog = document.getElementById(`act-${action}`);
  const form = dialog?.querySelector("form");
  if (!form) return undefined;
  const [weight, submit] = [form.querySelector(".weight"), form.querySelector("[type=submit]")];
  form.reset();
  form.querySelector(":scope > [role=alert]")?.remove();
  if (form.elements.to) form.elements.to.disabled = false;
  form.querySelector(".targets").replaceChildren(...Object.entries(targets).map(([name, value]) => {
    const field = Object.assign(document.createElement("input"), { type: "hidden", name, value: JSON.stringify(value) });
    field.dataset.json = "";
    return field;
  }));
  weight.replaceChildren();
  submit.disabled = true;
  dialog.showModal();
  weigh(weight, targets, action).then((shown) => {
    if (!shown) return;
    submit.disabled = !weight.querySelector("[data-ready]");
    if (action === "match") form.elements.note.required = !!weight.querySelector("[data-unbalanced]");
  });
  return form;
}
