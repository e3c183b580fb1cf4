// What every page does: forms, dialogs, menus, preferences, and the start of editors and charts.
import { htmx } from "../third_party/htmx.js";
import { submit } from "./forms.js";
import { each, toast } from "./page.js";

const root = document.documentElement;

/** @param {string} name @param {string} value */
function prefer(name, value) {
  document.cookie = `tieout_${name}=${encodeURIComponent(value)}; path=/; max-age=31536000; samesite=lax`;
}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  prefer("theme", root.dataset.theme);
  document.dispatchEvent(new Event("tieout:theme"));
}

/** @param {Node | null} kept */
function closeMenus(kept) {
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(kept);
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api || event.defaultPrevented) return;
  event.preventDefault();
  submit(event.target, event.submitter);
});

document.addEventListener("click", ({ target }) => {
  closeMenus(target);
  const button = target.closest("button");
  const { opens, closes, language, switchTheme: theme } = button?.dataset ?? {};
  if (opens) document.getElementById(opens).showModal();
  if (closes !== undefined) button.closest("dialog").close();
  if (theme !== undefined) switchTheme();
  if (language) {
    prefer("language", language);
    location.reload();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select, [contenteditable]")) {
    event.preventDefault();
    search.focus();
  }
});

htmx.on("htmx:sendError", () => toast(document.getElementById("toasts").dataset.unreachable, "bad"));

const clock = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" }); // Swedish spells a time as ISO 8601 does
each("time[datetime]", (time) => {
  time.title = time.dateTime;
  time.textContent = clock.format(new Date(time.dateTime));
});
each("textarea[data-editor]", async (textarea) => (await import("./editor.js")).editorOf(textarea));
each("[data-chart]", async (holder) => (await import("./charts.js")).draw(holder));
each("[data-graph]", async (holder) => (await import("./graphs.js")).draw(holder));
each(".side[data-workspace]", (side) => prefer("workspace", side.dataset.workspace));

const left = sessionStorage.getItem("toast");
sessionStorage.removeItem("toast");
if (left) toast(left);
