// Keeps the inbox on the item that was read, and lets j and k move through it.
import { htmx } from "../third_party/htmx.js";
import { each } from "../ui/page.js";

// Or a decision would bring the next item's buttons under the same finger.
each("#evidence", (evidence) => history.replaceState(history.state, "", evidence.dataset.address));

each(".waiting [aria-current]", (chosen) => {
  const list = chosen.closest(".waiting");
  list.scrollTop = chosen.offsetTop - (list.clientHeight - chosen.offsetHeight) / 2;
});

document.addEventListener("tieout:done", () => htmx.trigger("#to-decide", "recount"));

document.addEventListener("keydown", (event) => {
  const step = { j: 1, k: -1 }[event.key];
  if (!step || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog, [contenteditable]")) return;
  const items = [...document.querySelectorAll(".waiting a")];
  items[items.findIndex((item) => item.ariaCurrent) + step]?.click();
});
