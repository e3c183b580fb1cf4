// Follows every metric on one socket, and resumes after a drop.
import {Card, place, titled} from "./card.js";

// Figures that have not moved on for this long are called delayed. A socket that has been silent for longer is taken to be dead.
const delayedAfter = 15_000, deadAfter = 45_000;

const byId = id => document.getElementById(id);
const address = () => new URL("live/metrics", location.origin + location.pathname);
let cards = new Map(), socket = null, failures = 0, heard = 0, moved = 0, asOf = 0;

async function list() {
  const answer = await fetch(address(), {signal: AbortSignal.timeout(10_000)});
  return answer.json();
}

function noteQuarantined({metrics}) {
  for (const {name, quarantined} of metrics) cards.get(name)?.noteQuarantined(quarantined);
}

async function connect() {
  try {
    // The list is read anew each time, since a restart may have changed it.
    const {watch, metrics} = await list();
    cards = new Map(metrics.map(metric => [metric.name, cards.get(metric.name) ?? new Card(metric)]));
    document.title = byId("title").textContent = titled(watch);
    noteQuarantined({metrics});
  } catch {
    return retry();
  }
  place(byId("cards"), [...cards.values()].map(card => card.element));

  const url = address();
  url.protocol = url.protocol.replace("http", "ws");
  for (const {resume} of cards.values()) if (resume) url.searchParams.append("resume", resume);
  heard = moved = performance.now();
  socket = new WebSocket(url);
  socket.onclose = retry;
  socket.onmessage = ({data}) => {
    const message = JSON.parse(data);
    cards.get(message.metric)?.receive(message);
    heard = performance.now();
    failures = 0;
    showStanding();
  };
}

function retry() {
  if (socket) {
    socket.onclose = socket.onmessage = null;
    socket.close();
    socket = null;
  }
  // At random, so that the pages of a restarted watch do not all come at once.
  setTimeout(connect, Math.min(5000, 250 * 2 ** failures++) * (0.5 + Math.random()));
  showStanding();
}

function showStanding() {
  const times = [...cards.values()].filter(card => card.through && !card.why).map(card => card.through.getTime());
  if (times.length && Math.min(...times) !== asOf) {
    asOf = Math.min(...times);
    moved = performance.now();
    byId("as-of").textContent = "As of " + new Date(asOf).toLocaleString(undefined, {dateStyle: "medium", timeStyle: "medium"});
  }
  let [state, words] = ["live", "Live"];
  if (socket?.readyState !== WebSocket.OPEN) [state, words] = ["down", asOf ? "Reconnecting" : "Connecting"];
  else if (!times.length) [state, words] = ["late", "Waiting"];
  else if (performance.now() - moved > delayedAfter) [state, words] = ["late", "Delayed"];
  const label = byId("state");
  if (label.textContent !== words) label.textContent = words;
  label.dataset.state = state;
  byId("cards").classList.toggle("stale", state === "down");
}

setInterval(() => socket && performance.now() - heard > deadAfter ? retry() : showStanding(), 1000);
setInterval(() => socket && list().then(noteQuarantined).catch(() => {}), 15_000); // the socket tells of any failure
connect();
