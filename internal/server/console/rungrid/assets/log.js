// Follows an attempt's log from an offset, for as long as it is on the page.
import { call } from "../ui/page.js";

const mostLines = 20000;
const clock = new Intl.DateTimeFormat("sv", { timeStyle: "medium" });
const record = /^time=(\S+) level=(\w+) msg=("(?:[^"\\]|\\.)*"|\S+)(.*)$/;

/** @param {string} className @param {string} textContent */
const span = (className, textContent) => Object.assign(document.createElement("span"), { className, textContent });

/** @param {string} text */
function unquote(text) {
  try {
    return text.startsWith('"') ? JSON.parse(text) : text;
  } catch {
    return text; // Go has escapes that JSON lacks
  }
}

/** @param {string} text */
function lineOf(text) {
  const line = document.createElement("div");
  const [, time, level, message, rest] = text.match(record) ?? [];
  if (Number.isNaN(Date.parse(time))) line.append(text);
  else line.append(span("muted", `${clock.format(new Date(time))}  `), level === "INFO" ? "" : span("warn toned", `${level} `), unquote(message), span("muted", rest));
  return line;
}

/** @param {HTMLElement} log */
export async function follow(log) {
  for (let offset = 0; log.isConnected; await new Promise((resume) => setTimeout(resume, 1000))) {
    const piece = await call("GET", `${log.dataset.log}&offset=${offset}`).catch((problem) => ({ problem }));
    if (piece.problem?.status < 500) {
      log.append(span("muted", piece.problem.status === 403 ? log.dataset.withheld : piece.problem.message));
      return;
    }
    if (piece.text) {
      const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 24;
      log.append(...piece.text.replace(/\n$/, "").split("\n").slice(-mostLines).map(lineOf));
      for (let excess = log.childElementCount - mostLines; excess > 0; excess--) log.firstChild.remove();
      if (atEnd) log.scrollTop = log.scrollHeight;
    }
    if (piece.done) return;
    offset = piece.next ?? offset;
  }
}
