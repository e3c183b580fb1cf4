// Keeps a page current by changing only what differs, so that the focus, the scroll and a selection all stay.
import { htmx } from "../third_party/htmx.js";
import { leaveOneStop } from "../ui/dategrid.js";

/** Scripts and people have changed these since the server sent them. */
const untouched = ".drawing, [data-log], dialog[open], time, [aria-busy]";
const ownAttributes = ["open", "tabindex", "data-drawn"];

/** @param {Node} node */
const keyOf = (node) => [node.nodeName, node.id, node.dateTime].join();

/** @param {Node} old @param {Node} fresh */
function patch(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches(untouched)) return;
  const redrawn = old.dataset.graph !== fresh.dataset.graph;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name) && !ownAttributes.includes(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    old.setAttribute(name, value);
    if (name === "value" && old !== document.activeElement) old.value = value;
  }
  patchChildren(old, fresh);
  if (redrawn) import("../ui/graphs.js").then(({ draw }) => old.isConnected && draw(old, JSON.parse(old.dataset.graph)));
}

/** @param {Element} old @param {Element} fresh */
function patchChildren(old, fresh) {
  const ids = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  const named = new Map([...old.children].map((child) => [child.id, child]));
  let at = old.firstChild;
  const dropUpTo = (kept) => {
    for (let next; at !== kept; at = next) {
      next = at.nextSibling;
      at.remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    const match = child.id ? named.get(child.id) : at;
    if (!match?.isConnected || keyOf(match) !== keyOf(child)) {
      old.insertBefore(child, at);
      continue;
    }
    dropUpTo(match);
    patch(match, child);
    at = match.nextSibling;
  }
  dropUpTo(null);
}

let timer, asking;

/** @returns {Promise<boolean>} whether the page could be had */
async function update() {
  clearTimeout(timer);
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const response = await fetch(location.href, { signal, headers: { "HX-Request": "true" } }).catch(() => null);
  const text = await response?.text().catch(() => "");
  if (signal.aborted) return true;
  if (response?.headers.has("HX-Redirect")) location.reload(); // the session has ended
  const page = new DOMParser().parseFromString(text ?? "", "text/html");
  const main = document.getElementById("main"), fresh = page.getElementById("main");
  if (fresh) {
    document.title = page.title;
    patch(main, fresh);
    main.querySelectorAll(".dategrid").forEach((grid) => leaveOneStop(grid));
    htmx.process(main);
    htmx.trigger(main, "htmx:afterSwap");
  }
  return Boolean(fresh);
}

function wait() {
  clearTimeout(timer);
  timer = setTimeout(() => (document.hidden ? wait() : update().finally(wait)), Number(document.getElementById("live")?.dataset.live ?? 10000));
}

/** Shows another address of the same page. @param {string} address */
export async function go(address) {
  history.pushState(null, "", address);
  if (!(await update().finally(wait))) location.reload();
}

addEventListener("popstate", () => update().finally(wait));
htmx.on("htmx:afterSettle", ({ target }) => target.id === "main" && wait());
wait();
