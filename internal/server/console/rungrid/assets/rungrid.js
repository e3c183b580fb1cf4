// The pages of runs: they keep themselves current, and follow a log as it is written.
import "../ui/dategrid.js";
import { each, toast } from "../ui/page.js";
import { go } from "./current.js";
import { follow } from "./log.js";

each("[data-log]", follow);

/** Goes to another view of this page in place, and leaves any other address to the browser. @param {string} address @param {Event} event */
async function visit(address, event) {
  if (new URL(address, location.href).pathname !== location.pathname) return;
  event.preventDefault();
  await go(address);
  const panel = document.querySelector("#task > .card > header");
  if (panel && event.type !== "tieout:box") panel.scrollIntoView({ block: "nearest" });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("main a[href]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) visit(link.href, event);
});

document.addEventListener("tieout:box", (event) => visit(event.target.querySelector(`[data-box="${CSS.escape(event.detail)}"]`).href, event));

for (const type of ["change", "submit"]) {
  document.addEventListener(type, (event) => {
    const form = event.target.closest("form[data-filters]");
    if (form) visit(`?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ""))}`, event);
  });
}

// A backfill cannot start on a count that is out of date.
document.addEventListener("input", ({ target }) => target.closest("#backfill")?.querySelector("[type=submit]")?.toggleAttribute("disabled", true));

document.addEventListener("tieout:done", ({ target, detail }) => {
  const stale = (detail.followers ?? []).filter(({ rerun }) => !rerun).map(({ flow, run }) => `${flow} #${run}`);
  if (stale.length > 0) toast(`${target.dataset.stale} ${stale.join(", ")}`, "warn");
});
