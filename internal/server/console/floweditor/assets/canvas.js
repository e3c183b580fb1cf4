// The graph, on which arrows are drawn and removed, and the list that does the same by keyboard.
import { draw } from "../ui/graphs.js";
import { byID, make, refill, root, say } from "./shared.js";

const kinds = JSON.parse(root.dataset.kinds);
const holder = byID("graph");
const cy = draw(holder, { boxes: [], arrows: [] });
let tasks = [], drawn = "";

/** The arrow that is picked, as the edit that would remove it. */
export let picked = null;

/** @param {object | null} edge */
function pick(edge) {
  cy.edges().removeClass("focused");
  edge?.addClass("focused");
  const { source, target } = edge?.data() ?? {};
  const need = tasks.find(({ name }) => name === target)?.needs.find(({ task }) => task === source);
  picked = need && !need.for ? { op: "remove_need", task: target, need: source } : null;
  byID("hint").textContent = need ? say(need.for ? "automatic" : "written", target, source, need.for?.replace(/^\w+ /, "")) : say("hint");
  byID("cut").hidden = !picked;
}

/** @param {object[]} all as edit-flow gives them @param {string} chosen */
export function show(all, chosen) {
  tasks = all;
  const boxes = tasks.map(({ name, kind, partitions, errors }) => ({
    id: name, label: name, tone: errors && "bad", current: name === chosen,
    note: errors ? say("faulty") : partitions ? `${kinds[kind]} ×${partitions}` : kinds[kind],
  }));
  const arrows = tasks.flatMap(({ name, needs }) => needs.map((need) => ({ from: need.task, to: name, dashed: Boolean(need.for) })));
  for (const { name, after = [] } of tasks) {
    boxes.push(...after.map((other) => ({ id: `/${other}`, label: other, note: say("other"), dashed: true })));
    arrows.push(...after.map((other) => ({ from: `/${other}`, to: name })));
  }
  if (drawn !== (drawn = JSON.stringify([boxes, arrows]))) {
    draw(holder, { boxes, arrows });
    pick(null);
  }
  refill(byID("chips"), tasks.map(({ name, errors }) => make("button", {
    type: "button", className: errors ? "chip bad" : "chip", value: name, ariaPressed: name === chosen, title: errors ? say("faulty") : "", dataset: { do: "choose" },
  }, name)));
  root.querySelector('[data-do="choose"][value=""]').ariaPressed = !chosen;
}

/** @param {(name: string) => void} choose @param {(need: string, task: string) => void} link */
export function listen(choose, link) {
  const isTask = (node) => tasks.some(({ name }) => name === node.id());
  cy.edgehandles({ snap: false, hoverDelay: 0, canConnect: (from, to) => isTask(from) && isTask(to) && !from.same(to) && from.edgesTo(to).not(".eh-preview").empty() }).enableDrawMode();
  cy.on("ehcomplete", (_, from, to, added) => {
    added.remove(); // it comes back from the file
    link(from.id(), to.id());
  });
  cy.on("tap", ({ target }) => {
    pick(target !== cy && target.isEdge() ? target : null);
    if (target !== cy && isTask(target)) choose(target.id());
    else if (picked) byID("cut").focus();
  });
}
