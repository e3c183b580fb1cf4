// Fetches parts of a page, and lays them over what is shown without disturbing whoever is typing.

/**
 * Returns a part's top element, or throws its problem. With a body it posts that.
 * @param {string} url @param {unknown} [body] @param {AbortSignal} [signal] @returns {Promise<HTMLElement>}
 */
export async function fetchPart(url, body, signal) {
  const headers = { "Content-Type": "application/json", "HX-Request": "true" };
  const response = await fetch(url, { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, signal }).catch(() => null);
  const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html").body;
  if (response?.headers.has("HX-Redirect")) throw new Error(document.querySelector("[data-signed-out]").dataset.signedOut);
  if (!response?.ok) throw new Error(page.textContent || document.getElementById("toasts").dataset.unreachable);
  return body ? page.firstElementChild : page;
}

/** These belong to the person, and not to the plan. */
const theirs = ["open", "hidden", "aria-selected", "tabindex"];

/** Gives an element the children of another, keeping those that it has in the same places. @param {Element} shown @param {Element} fresh */
export function morph(shown, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((next, i) => {
    const old = shown.childNodes[i];
    if (!old) shown.append(next);
    else if (old.nodeName !== next.nodeName || old.name !== next.name || old.role !== next.role) old.replaceWith(next);
    else if (old.nodeType === Node.ELEMENT_NODE) update(old, next);
    else if (old.data !== next.data) old.data = next.data;
  });
  while (shown.childNodes.length > wanted.length) shown.lastChild.remove();
}

/** @param {Element} old @param {Element} next */
function update(old, next) {
  const { value } = next;
  if (old === document.activeElement && old.matches("input, textarea")) {
    old.ariaLabel = next.ariaLabel;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    if (theirs.includes(name) || old.getAttribute(name) === next.getAttribute(name)) continue;
    if (next.hasAttribute(name)) old.setAttribute(name, next.getAttribute(name));
    else old.removeAttribute(name);
  }
  morph(old, next);
  if (old.matches("input, select, textarea") && old.value !== value) old.value = value;
}

/** Returns a plan's date, partition and other values from the fields that have them. @param {Iterable<HTMLInputElement>} fields */
export function valuesOf(fields) {
  const values = { set: {} };
  for (const { name, value } of fields) {
    if (value.trim() && name.startsWith("set.")) values.set[name.slice(4)] = value.trim();
    else if (value.trim() && name) values[name] = value.trim();
  }
  return values;
}

/** Makes the tabs within an element work. @param {HTMLElement} root @param {Record<string, string>} chosen by set */
export function tabsOf(root, chosen) {
  const show = (more) => {
    Object.assign(chosen, more);
    for (const tab of root.querySelectorAll("[role=tab]")) {
      const current = chosen[tab.parentElement.dataset.set] === tab.dataset.tab;
      Object.assign(tab, { ariaSelected: String(current), tabIndex: current ? 0 : -1 });
    }
    for (const panel of root.querySelectorAll("[role=tabpanel]")) panel.hidden = chosen[panel.dataset.set] !== panel.dataset.panel;
  };
  root.addEventListener("click", ({ target }) => {
    if (target.role === "tab") show({ [target.parentElement.dataset.set]: target.dataset.tab });
  });
  root.addEventListener("keydown", ({ target, key }) => {
    const next = target.role === "tab" && { ArrowLeft: target.previousElementSibling, ArrowRight: target.nextElementSibling }[key];
    if (!next) return;
    next.click();
    next.focus();
  });
  show();
  return show;
}
