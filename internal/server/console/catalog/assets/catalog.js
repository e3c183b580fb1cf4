// The catalogue's pages: the query's editor, and the descriptions of columns.
import { htmx } from "../third_party/htmx.js";
import "../ui/dategrid.js";
import { each } from "../ui/page.js";

const editor = async () => (await import("../ui/editor.js")).editorOf(document.querySelector("#query textarea"));

each("[data-faults]", async ({ dataset }) => (await editor()).mark(JSON.parse(dataset.faults).filter(({ line }) => line)));

each("#query", async (form) => {
  const { sql } = form.elements;
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.stopPropagation();
    form.requestSubmit();
  }, true);
  form.querySelector("[data-stop]").addEventListener("click", () => htmx.trigger(form, "htmx:abort"));
  // A query outlasts a look at another page, but not its tab.
  const key = `query ${location.pathname}`;
  form.addEventListener("input", () => sessionStorage.setItem(key, sql.value));
  if (sql.value === "") (await editor()).set(sessionStorage.getItem(key) ?? "");
});

document.addEventListener("click", async ({ target }) => {
  const text = target.closest("[data-insert]")?.dataset.insert;
  if (!text) return;
  const { view } = await editor();
  view.dispatch(view.state.replaceSelection(text));
  view.focus();
});

// A list of objects has no plain form fields, so one field holds it as JSON.
document.addEventListener("input", ({ target }) => {
  if (target.dataset.column === undefined) return;
  const changed = [...target.form.querySelectorAll("[data-column]")].filter((input) => input.value !== input.defaultValue);
  target.form.elements.columns.value = JSON.stringify(changed.map((input) => ({ name: input.dataset.column, about: input.value })));
});
