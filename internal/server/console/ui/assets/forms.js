// Sends a form to the API, as forms.go describes.
import { call, notice, refresh, toast } from "./page.js";

/** @param {HTMLInputElement} field @returns {unknown} undefined if it is to be left out */
function valueOf(field) {
  if (field.type === "checkbox" && !field.hasAttribute("value")) return field.checked;
  if (["checkbox", "radio"].includes(field.type) && !field.checked) return undefined;
  if (field.value === "" && field.dataset.keep === undefined) return undefined;
  if (field.dataset.json !== undefined) return JSON.parse(field.value);
  return field.type === "number" ? Number(field.value) : field.value;
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} [submitter] @returns {object} */
export function bodyOf(form, submitter) {
  const body = Object.create(null);
  for (const field of form.elements) {
    const unused = !field.name || field.disabled || (field.tagName === "BUTTON" && field !== submitter);
    const value = unused ? undefined : valueOf(field);
    if (value === undefined) continue;
    const path = field.name.split(".");
    const last = path.pop();
    const holder = path.reduce((object, key) => (object[key] ??= Object.create(null)), body);
    if (last.endsWith("[]")) (holder[last.slice(0, -2)] ??= []).push(value);
    else holder[last] = value;
  }
  return body;
}

/** A form keeps its key until the server answers, so that to send it again after a lost answer does nothing twice. */
const keys = new WeakMap();

/** A button may have a data-api, data-then and data-done of its own. @param {HTMLFormElement} form @param {HTMLElement | null} [submitter] */
export async function submit(form, submitter) {
  if (form.ariaBusy) return;
  const { api, then, done } = { ...form.dataset, ...submitter?.dataset };
  const [method, url] = api.split(" ");
  if (!keys.has(form)) keys.set(form, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  form.querySelector(":scope > [role=alert]")?.remove();
  form.ariaBusy = "true";
  try {
    const answer = await call(method, url, method === "DELETE" ? undefined : bodyOf(form, submitter), { "Idempotency-Key": keys.get(form) });
    keys.delete(form);
    form.dispatchEvent(new CustomEvent("tieout:done", { bubbles: true, detail: answer }));
    await follow(form, then, done, answer);
  } catch (problem) {
    if (problem.status) keys.delete(form);
    show(form, problem);
  } finally {
    form.ariaBusy = null;
  }
}

/** @param {HTMLFormElement} form @param {string | undefined} then @param {string | undefined} done @param {any} answer */
async function follow(form, then, done, answer) {
  if (then && then !== "stay") {
    if (done) sessionStorage.setItem("toast", done);
    const part = (_, path) => encodeURIComponent(path.split(".").reduce((object, key) => object?.[key], answer) ?? "");
    location.assign(then.replace(/\{([\w.]+)\}/g, part));
    return;
  }
  if (!then) {
    form.closest("dialog")?.close();
    await refresh();
  }
  if (done) toast(done);
}

/** A form that is only a button has no room for a message. @param {HTMLFormElement} form @param {Error} problem */
function show(form, problem) {
  if (!form.dispatchEvent(new CustomEvent("tieout:problem", { bubbles: true, cancelable: true, detail: problem }))) return;
  if (form.closest("dialog") || form.querySelector(".field")) form.prepend(Object.assign(notice(problem.message, "bad"), { role: "alert" }));
  else toast(problem.message, "bad");
}
