// Keeps a page's regions current. They are patched and not replaced, so that the focus, a selection and a click survive.
import { draw } from "../ui/charts.js";
import { keepOpen } from "./socket.js";

/** @param {Node} shown @param {Node} fresh */
function patch(shown, fresh) {
  const isOther = shown.nodeName !== fresh.nodeName || shown.dataset?.key !== fresh.dataset?.key || shown.dateTime !== fresh.dateTime;
  if (isOther) return shown.replaceWith(fresh);
  if (shown.nodeType === Node.TEXT_NODE && shown.data !== fresh.data) shown.data = fresh.data;
  if (shown.nodeType !== Node.ELEMENT_NODE || shown.dateTime) return; // a time has been put in the reader's own words
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
    else if (shown.getAttribute(name) !== fresh.getAttribute(name)) shown.setAttribute(name, fresh.getAttribute(name));
  }
  const children = [...fresh.childNodes];
  children.forEach((child, at) => {
    // A row that has a key stays the same row, so that a link never changes under the pointer or the focus.
    const key = child.dataset?.key;
    const keyed = key && [...shown.children].find((row) => row.dataset.key === key);
    while (keyed && shown.childNodes[at] !== keyed) shown.childNodes[at].remove();
    if (shown.childNodes[at] && (keyed || !key)) patch(shown.childNodes[at], child);
    else shown.insertBefore(child, shown.childNodes[at] ?? null);
  });
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
}

function drawLag() {
  const holder = document.getElementById("lag");
  if (!holder || (holder.dataset.chart && holder.matches(":hover"))) return;
  const lags = JSON.parse(document.getElementById("lag-data").dataset.lag);
  const words = JSON.parse(holder.dataset.words);
  const series = ["read_ms", "checked_ms"].filter((key) => lags.some((lag) => key in lag))
    .map((key) => ({ name: words[key], values: lags.map((lag) => (key in lag ? (lag[key] / 1000).toFixed(1) : "")) }));
  holder.dataset.chart = JSON.stringify({ unit: words.unit, labels: lags.map(({ at }) => new Date(at).toLocaleTimeString("sv")), series });
  draw(holder);
}

/** @param {string} address @returns {Promise<boolean>} whether they came */
async function fetchRegions(address) {
  const headers = { "HX-Request": "true", "HX-Current-URL": location.href };
  const response = await fetch(address, { headers, signal: AbortSignal.timeout(15000) }).catch(() => null);
  if (response?.headers.has("HX-Redirect") || response?.status === 403 || response?.status === 404) location.reload(); // which says why
  const text = response?.ok && (await response.text().catch(() => ""));
  if (!text) return false;
  for (const fresh of new DOMParser().parseFromString(text, "text/html").querySelectorAll(".region")) {
    const shown = document.getElementById(fresh.id);
    if (shown) patch(shown, fresh);
  }
  document.body.dispatchEvent(new CustomEvent("htmx:afterSwap", { bubbles: true, detail: {} }));
  if (document.querySelector("[data-has-metrics]") && !document.querySelector(".metrics")) location.reload(); // it was opened while the watch was down
  drawLag();
  return true;
}

/** @param {HTMLElement} badge */
export function follow(badge) {
  const words = JSON.parse(badge.dataset.words);
  let isOpen = false;
  let isFetching = false;
  const say = (isCurrent) => {
    const text = isCurrent ? words.open : words.lost;
    if (badge.textContent !== text) badge.textContent = text;
    badge.className = `connection badge ${isCurrent ? "good" : "bad"}`;
    badge.closest("main")?.classList.toggle("stale", !isCurrent);
  };
  const update = async () => {
    if (isFetching || document.hidden) return;
    isFetching = true;
    const came = await fetchRegions(badge.dataset.regions).finally(() => (isFetching = false));
    say(came && isOpen);
  };
  drawLag();
  keepOpen(badge, () => badge.dataset.socket, {
    silence: 15000,
    hear() {
      isOpen = true;
      update();
    },
    lose() {
      say((isOpen = false));
      update(); // a socket does not tell why it was refused
    },
  });
}
