// The tab on which the files are edited as they are written, and the list of their problems.
import { editorOf } from "../ui/editor.js";
import { byID, make, refill, worded } from "./shared.js";
import * as work from "./work.js";

let shown = work.main, editor = null;

const faults = () => [...work.draft.errors, ...work.draft.lints.map((lint) => ({ ...lint, warning: true }))];

/** Opens a file, perhaps at a line. @param {string} [name] @param {number} [line] */
export function open(name = shown, line = 0) {
  shown = work.texts.has(name) ? name : work.main;
  const file = shown, area = make("textarea", { value: work.texts.get(file) ?? "", ariaLabel: file, dataset: { editor: /\.sql$/i.test(file) ? "sql" : "yaml" } });
  area.addEventListener("input", () => work.type(file, area.value));
  editor?.view.destroy();
  byID("text").replaceChildren(area);
  editor = editorOf(area);
  show();
  if (line > 0) {
    const { doc } = editor.view.state;
    editor.view.dispatch({ selection: { anchor: doc.line(Math.min(line, doc.lines)).from }, scrollIntoView: true });
    editor.view.focus();
  }
}

/** Shows the files' names, and what the last check found. */
export function show() {
  const all = faults(), unsaved = work.unsaved();
  const names = [...new Set([work.main, ...[...work.texts.keys()].sort()])];
  refill(byID("names"), names.map((name) => make("button", {
    type: "button", className: work.draft.errors.some(({ file }) => file === name) ? "chip bad" : "chip", value: name, ariaPressed: name === shown, dataset: { do: "open" },
  }, unsaved.includes(name) ? `${name} •` : name)));
  editor?.mark(all.filter(({ file, line }) => file === shown && line));
  byID("problems").hidden = all.length === 0;
  byID("problems").querySelector("ul").replaceChildren(...all.map((fault) => {
    const item = byID("fault").content.children[fault.warning ? 1 : 0].cloneNode(true);
    item.append(make("div", {}, worded(fault)));
    if (work.texts.has(fault.file)) {
      item.append(make("button", { type: "button", className: "quiet", value: fault.file, dataset: { do: "open", line: fault.line ?? 1 } }, fault.line ? `${fault.file}:${fault.line}` : fault.file));
    }
    return item;
  }));
}
