// Shows a watch's metrics as they are pushed: tiles for one that has no groups, and else a chart and a table.
import { draw } from "../ui/charts.js";
import { keepOpen } from "./socket.js";

const mostRows = 100;
const mostBars = 8;
const mostPoints = 120;
const collator = new Intl.Collator(undefined, { numeric: true });

const isNumber = ({ kind }) => kind === "integer" || kind === "decimal";
const isMoment = ({ kind }) => kind === "date" || kind === "timestamp";
const isFigure = (column) => isNumber(column) && column.role !== "dimension";
const titled = (name) => name.replace(/[_-]+/g, " ").replace(/^./, (letter) => letter.toUpperCase());
const fill = (text, values) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);

/** Figures are added and compared in units of their last place. @param {string | number | null} value @returns {bigint} */
const unitsOf = (value) => BigInt(String(value ?? 0).replace(".", ""));

/** @param {Element} parent @param {string} tag @param {object} [properties] */
const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));

/** Makes a list of children so long, and keeps those that it has. @param {Element} parent @param {string} tag @param {number} count */
function children(parent, tag, count) {
  while (parent.children.length > count) parent.lastChild.remove();
  while (parent.children.length < count) add(parent, tag);
  return [...parent.children];
}

/** @param {Element} element @param {string} text */
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

class Metric {
  /** @type {Map<string, object>} */
  rows = new Map();
  columns = [];

  /** @param {HTMLElement} holder @param {string} name @param {Record<string, string>} words */
  constructor(holder, name, words) {
    this.words = words;
    this.card = add(holder, "section", { className: "card metric" });
    const header = add(this.card, "header");
    add(header, "h2", { textContent: titled(name) });
    const tools = add(header, "div", { className: "row" });
    this.through = add(tools, "small", { className: "muted" });
    this.charted = add(tools, "select", { hidden: true, ariaLabel: words.charted, onchange: () => this.show() });
    this.filter = add(tools, "input", { hidden: true, type: "search", placeholder: words.filter, ariaLabel: words.filter, oninput: () => this.show() });
    this.note = add(this.card, "p", { className: "muted lines", textContent: words.waiting });
    this.body = add(this.card, "div");
  }

  receive({ type, why, columns, rows, removed = [], resume, through }) {
    this.why = why;
    if (type === "snapshot") this.layOut(columns.filter(({ role }) => role !== "key"));
    if (type !== "waiting") {
      for (const key of removed) this.rows.delete(key);
      for (const row of rows) this.rows.set(row._group, row);
      this.resume = resume;
      write(this.through, fill(this.words.through, { time: new Date(through).toLocaleTimeString("sv") }));
    }
    if (type !== "changes" || rows.length || removed.length || !this.note.hidden) this.due ??= setTimeout(() => this.show(), 250);
  }

  layOut(columns) {
    this.rows.clear();
    if (JSON.stringify(columns) === JSON.stringify(this.columns)) return;
    this.columns = columns;
    this.dimensions = columns.filter(({ role }) => role === "dimension");
    const figures = columns.filter(isFigure);
    const main = figures.find(({ kind, role }) => kind === "decimal" && role === "total") ?? figures[0];
    this.order = { column: this.dimensions.find(isMoment) ?? main ?? columns[0], sign: -1 };
    this.body.replaceChildren();
    this.card.classList.toggle("grouped", this.dimensions.length > 0);
    if (!this.dimensions.length) return;
    this.charted.replaceChildren(...figures.map(({ name }) => new Option(titled(name), name, false, name === main.name)));
    this.charted.hidden = figures.length < 2;
    this.chart = main && add(this.body, "div", { className: "chart" });
    if (main) add(this.chart, "canvas", { role: "img", ariaLabel: this.card.querySelector("h2").textContent, width: 300 });
    const side = add(this.body, "div", { className: "stack" });
    this.table = add(add(side, "div", { className: "table", tabIndex: 0 }), "table");
    this.count = add(side, "small", { className: "muted" });
    const head = this.table.createTHead().insertRow();
    this.table.createTBody();
    this.table.createTFoot().insertRow();
    for (const column of columns) {
      add(add(head, "th", { scope: "col", className: isFigure(column) ? "figure" : "" }), "button", { textContent: titled(column.name) }).onclick = () => {
        this.order = { column, sign: this.order.column === column ? -this.order.sign : isFigure(column) ? -1 : 1 };
        this.show();
      };
    }
  }

  /** Intl takes a decimal as text, and so loses no digit. Only a long fraction is rounded. */
  spell(column, value) {
    if (value === null || value === "") return column.role === "dimension" ? this.words.none : "—";
    if (column.kind === "boolean") return value ? this.words.yes : this.words.no;
    if (!isFigure(column)) return String(value).replace(/ 00:00:00$/, "");
    const places = Math.min(column.scale ?? 0, 4);
    return new Intl.NumberFormat("en", { minimumFractionDigits: places, maximumFractionDigits: places }).format(value);
  }

  sorted(rows, { column, sign }) {
    const keyed = rows.map((row) => [isNumber(column) ? unitsOf(row[column.name]) : String(row[column.name] ?? ""), row]);
    const compare = (a, b) => (column.kind === "text" ? collator.compare(a, b) : (a > b) - (a < b));
    return keyed.sort(([a, one], [b, other]) => sign * compare(a, b) || (one._group < other._group ? -1 : 1)).map(([, row]) => row);
  }

  show() {
    this.due = null;
    write(this.note, this.why ?? (this.rows.size ? "" : this.words.nothing));
    this.note.hidden = !this.note.textContent;
    this.body.hidden = !this.rows.size;
    if (!this.rows.size) return;
    if (!this.dimensions.length) return this.showTiles([...this.rows.values()][0]);
    const label = (row) => this.dimensions.map((column) => this.spell(column, row[column.name])).join(" · ");
    const sought = this.filter.value.trim().toLowerCase();
    const rows = [...this.rows.values()].filter((row) => !sought || label(row).toLowerCase().includes(sought));
    this.filter.hidden = this.rows.size <= 10 && !sought;
    this.showTable(this.sorted(rows, this.order));
    if (this.chart && !(this.chart.dataset.chart && this.chart.matches(":hover"))) this.showChart(rows, label);
  }

  showTiles(row) {
    children(this.body, "div", this.columns.length).forEach((tile, at) => {
      const column = this.columns[at];
      if (!tile.className) {
        tile.className = "stat";
        add(tile, "span", { textContent: titled(column.name) });
        add(tile, "strong");
      }
      write(tile.lastChild, this.spell(column, row[column.name]));
    });
  }

  showTable(rows) {
    const put = (tr, text) => children(tr, "td", this.columns.length).forEach((td, at) => {
      td.classList.toggle("figure", isFigure(this.columns[at]));
      write(td, text(this.columns[at], at));
    });
    const shown = rows.slice(0, mostRows);
    children(this.table.tBodies[0], "tr", shown.length).forEach((tr, at) => put(tr, (column) => this.spell(column, shown[at][column.name])));
    // Amounts in several currencies have no total.
    const isMixed = this.dimensions.some(({ name }) => /currency|ccy|币种/i.test(name) && rows.some((row) => row[name] !== rows[0][name]));
    const adds = (column) => column.role === "total" && isFigure(column) && !(isMixed && column.kind === "decimal");
    const total = ({ name, scale = 0 }) => `${rows.reduce((sum, row) => sum + unitsOf(row[name]), 0n)}e-${scale}`;
    this.table.tFoot.hidden = !this.columns.some(adds);
    put(this.table.tFoot.rows[0], (column, at) => (adds(column) ? this.spell(column, total(column)) : at ? "" : this.words.total));
    [...this.table.tHead.rows[0].cells].forEach((th, at) => {
      th.ariaSort = this.columns[at] !== this.order.column ? null : this.order.sign > 0 ? "ascending" : "descending";
    });
    this.count.hidden = shown.length === this.rows.size;
    write(this.count, fill(this.words.some, { shown: shown.length, all: this.rows.size.toLocaleString("en") }));
  }

  /** A line over time if that is the only dimension, and else bars for the largest groups. */
  showChart(rows, label) {
    const column = this.columns.find(({ name }) => name === this.charted.value);
    const isLine = this.dimensions.length === 1 && isMoment(this.dimensions[0]);
    const shown = isLine ? this.sorted(rows, { column: this.dimensions[0], sign: 1 }).slice(-mostPoints) : this.sorted(rows, { column, sign: -1 }).slice(0, mostBars);
    const series = [{ name: titled(column.name), values: shown.map((row) => String(row[column.name] ?? "")) }];
    this.chart.dataset.chart = JSON.stringify({ bars: !isLine, labels: shown.map(label), series });
    draw(this.chart);
  }
}

/** @param {HTMLElement} holder */
export function showMetrics(holder) {
  const words = JSON.parse(holder.dataset.words);
  const metrics = new Map(JSON.parse(holder.dataset.names).map((name) => [name, new Metric(holder, name, words)]));
  const resumes = () => [...metrics.values()].filter(({ resume }) => resume).map(({ resume }) => `&resume=${encodeURIComponent(resume)}`).join("");
  keepOpen(holder, () => holder.dataset.metrics + resumes(), {
    hear(message) {
      if (!metrics.has(message.metric)) metrics.set(message.metric, new Metric(holder, message.metric, words));
      metrics.get(message.metric).receive(message);
    },
    lose: () => metrics.forEach((metric) => metric.receive({ type: "waiting", why: words.lost })),
  });
}
