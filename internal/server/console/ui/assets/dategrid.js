// Makes the marks of a grid of dates one stop for Tab, and has the arrow keys move through them.
import { each } from "./page.js";

/** @param {HTMLElement} grid @param {Element} [stop] */
export function leaveOneStop(grid, stop = grid.querySelector("a.mark[tabindex='0']")) {
  const marks = [...grid.querySelectorAll("a.mark")];
  stop ??= marks.findLast((mark) => mark.closest("tr") === marks[0].closest("tr"));
  for (const mark of marks) mark.tabIndex = mark === stop ? 0 : -1;
}

each(".dategrid", leaveOneStop);

const moves = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

document.addEventListener("keydown", (event) => {
  const cell = event.target.closest(".dategrid td");
  if (!cell || !moves[event.key] || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [down, across] = moves[event.key], { rows } = cell.closest("tbody");
  let row = cell.parentElement.sectionRowIndex + down, column = cell.cellIndex + across;
  for (; rows[row]?.cells[column]; row += down, column += across) {
    const mark = rows[row].cells[column].querySelector("a.mark");
    if (!mark) continue;
    leaveOneStop(cell.closest(".dategrid"), mark);
    mark.focus();
    return;
  }
});
