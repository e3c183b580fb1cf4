// What a section's script may use of the page.
import { htmx } from "../third_party/htmx.js";

/**
 * Calls start once for each element that matches, now and whenever htmx brings more.
 * @param {string} selector @param {(element: HTMLElement) => unknown} start
 */
export function each(selector, start) {
  const started = new WeakSet();
  const look = () => {
    for (const element of document.querySelectorAll(selector)) {
      if (!started.has(element) && started.add(element)) start(element);
    }
  };
  htmx.on("htmx:afterSwap", look);
  htmx.on("htmx:oobAfterSwap", look);
  look();
}

let fetching = Promise.resolve();

/**
 * Replaces an element by its namesake at an address. Calls take turns, or one would aim at what another has just replaced.
 * @param {string} selector @param {string} [url] @returns {Promise<void>}
 */
export function renew(selector, url) {
  const turn = () => htmx.ajax("GET", url ?? location.href, { target: selector, select: selector, swap: "outerHTML" });
  fetching = fetching.then(turn).catch(() => {}); // htmx has shown why
  return fetching;
}

/** Fetches the page again, and gives the focus back to where it was if that has an ID. */
export async function refresh() {
  const focused = document.activeElement?.id;
  await renew("#main");
  (document.getElementById(focused) ?? document.getElementById("main"))?.focus({ preventScroll: true });
}

/** @param {string} text @param {"good" | "warn" | "bad"} tone @returns {HTMLElement} */
export function notice(text, tone) {
  return Object.assign(document.createElement("div"), { className: `notice lines ${tone}`, textContent: text });
}

/** @param {string} text @param {"good" | "warn" | "bad"} [tone] */
export function toast(text, tone = "good") {
  const toasts = document.getElementById("toasts");
  if ([...toasts.children].some((shown) => shown.textContent === text)) return;
  const shown = toasts.appendChild(notice(text, tone));
  toasts.hidePopover();
  toasts.showPopover(); // again, to be above any dialog
  setTimeout(() => shown.remove(), tone === "good" ? 4000 : 10000);
}

/** Returns a colour of base.css, such as "accent", as a canvas needs it. @param {string} name @returns {string} */
export function colour(name) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

/**
 * Calls the API. It throws an Error that has the problem's status and errors.
 * @param {string} method @param {string} url @param {unknown} [body] JSON, or a Blob
 * @param {Record<string, string>} [headers] @returns {Promise<any>}
 */
export async function call(method, url, body, headers = {}) {
  const raw = body === undefined || body instanceof Blob;
  const response = await fetch(url, {
    method, body: raw ? body : JSON.stringify(body),
    headers: { Accept: "application/json", "Content-Type": raw ? "application/octet-stream" : "application/json", ...headers },
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok) return answer;
  throw Object.assign(new Error(answer?.detail ?? document.getElementById("toasts").dataset.unreachable), answer);
}
