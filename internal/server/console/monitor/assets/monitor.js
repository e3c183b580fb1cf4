// Starts what the pages for watches and captures need.
import { each, refresh, toast } from "../ui/page.js";

each("[data-socket]", async (badge) => (await import("./regions.js")).follow(badge));
each("[data-metrics]", async (holder) => (await import("./metrics.js")).showMetrics(holder));

// If the new answer never comes, the last must not pass for it.
document.addEventListener("submit", ({ target }) => target.closest(".gate")?.querySelector("#verdict").replaceChildren(), true);

document.addEventListener("change", ({ target }) => {
  if (target.name === "step") {
    const fields = target.form.querySelector("[data-to-begin]");
    fields.hidden = target.value !== "begin";
    for (const field of fields.elements) field.disabled = fields.hidden;
  }
  const entries = [...document.querySelectorAll("[data-entry]")];
  if (target.matches("[data-every-entry]")) for (const box of entries) box.checked = target.checked;
  const chosen = entries.filter((box) => box.checked).map((box) => box.dataset.entry);
  for (const field of document.querySelectorAll("[data-chosen]")) field.value = JSON.stringify(chosen);
  for (const button of document.querySelectorAll("[data-needs-chosen]")) button.disabled = !chosen.length;
});

document.addEventListener("tieout:done", async ({ target, detail }) => {
  if (!target.dataset.outcomes) return;
  target.closest("dialog")?.close();
  await refresh();
  for (const [outcome, words] of Object.entries(JSON.parse(target.dataset.outcomes))) {
    const count = detail.results.filter((result) => result.outcome === outcome).length;
    if (count) toast(words.replace("{n}", count), ["passed", "discarded", "already_ended"].includes(outcome) ? "good" : "warn");
  }
});
