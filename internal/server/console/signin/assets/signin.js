// Links that hold their secret after the #, secrets that are shown once, and the way to the identity provider.
import { call, each, refresh, toast } from "../ui/page.js";

each("[data-link]", async (holder) => {
  const [good, bad] = holder.children;
  const secret = location.hash.slice(1);
  addEventListener("hashchange", () => location.reload());
  let usable = secret !== "";
  if (usable && holder.dataset.link) {
    try {
      good.querySelector("[data-holder]").value = (await call("POST", holder.dataset.link, { secret })).name;
    } catch (problem) {
      if (problem.status === 404) usable = false;
      else toast(problem.message, "bad");
    }
  }
  for (const field of good.querySelectorAll("[name=secret]")) field.value = secret;
  (usable ? good : bad).hidden = false;
  good.querySelector("[required]").focus();
});

document.addEventListener("input", ({ target: { form } }) => {
  const again = form?.querySelector("[data-repeats]");
  again?.setCustomValidity(again.value === form.elements.password.value ? "" : again.dataset.repeats);
});

document.addEventListener("tieout:problem", ({ target: form, detail: problem }) => {
  problem.message = form.dataset[`refused${problem.status}`] ?? problem.message;
  if (problem.status === 401) form.querySelector("[autocomplete=current-password]")?.select();
});

document.addEventListener("tieout:done", ({ target: form, detail: answer }) => {
  const { leaves, reveals, field } = form.dataset;
  if (leaves !== undefined) location.assign(answer.url);
  if (!reveals) return;
  const dialog = document.getElementById(reveals);
  const shown = dialog.querySelector("input");
  form.closest("dialog")?.close();
  shown.value = field.split(".").reduce((object, key) => object[key], answer);
  dialog.addEventListener("close", () => { shown.value = ""; refresh(); }, { once: true });
  dialog.showModal();
  shown.select();
});

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copies]");
  if (!button) return;
  const shown = button.previousElementSibling;
  shown.select();
  // Without TLS a browser has only the older way.
  const copied = await navigator.clipboard?.writeText(shown.value).then(() => true, () => false);
  if (copied || document.execCommand("copy")) toast(button.dataset.copies);
});
