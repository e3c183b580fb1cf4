// Makes the calendar one stop for Tab, within which the arrow keys move.
import { each } from "../ui/page.js";

const moves = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/** Returns the next day that is a link. @param {HTMLElement} day @param {number[]} move @returns {HTMLElement | undefined} */
function neighbour(day, [down, right]) {
  const { rows } = day.closest("table");
  let [row, column] = [day.closest("tr").rowIndex, day.closest("td").cellIndex];
  while (rows[(row += down)] && (column += right) > 0 && column < rows[1].cells.length) {
    const found = rows[row].cells[column]?.querySelector("a.day");
    if (found) return found;
  }
}

each(".calendar", (calendar) => {
  const days = [...calendar.querySelectorAll("a.day")];
  let stop = days.findLast((day) => day.closest("tr") === days[0].closest("tr"));
  for (const day of days) day.tabIndex = day === stop ? 0 : -1;
  calendar.scrollLeft = calendar.scrollWidth; // on a narrow screen the latest dates matter most
  calendar.addEventListener("keydown", (event) => {
    const next = moves[event.key] && !event.altKey && !event.metaKey && event.target.matches("a.day") && neighbour(event.target, moves[event.key]);
    if (!next) return;
    event.preventDefault();
    stop.tabIndex = -1;
    stop = next;
    stop.tabIndex = 0;
    stop.focus();
  });
});
