// A card shows one metric. Only the rows in sight are in the document, and values enter it only as text.
import {isNumber, placesFor, size, spell, unitsOf} from "./numbers.js";

const rowHeight = 36, rowsDrawn = 40, rowsAbove = 12, fewRows = 10;
const collator = new Intl.Collator(undefined, {numeric: true});
const isMoment = column => column.kind === "date" || column.kind === "timestamp";
const calm = matchMedia("(prefers-reduced-motion: reduce)");

export function titled(name) {
  const words = name.replace(/[_-]+/g, " ").trim() || name;
  return words.charAt(0).toUpperCase() + words.slice(1);
}

function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

// place leaves the children alone if they are right, so that a selection or the focus stays.
export function place(parent, children) {
  if (children.length !== parent.children.length || children.some((child, at) => child !== parent.children[at])) parent.replaceChildren(...children);
}

function flash(cell) {
  if (!calm.matches) cell.animate([{color: "var(--fresh)", offset: 0}, {color: "var(--fresh)", offset: 0.3}], 1200);
}

export class Card {
  columns = [];
  rows = new Map(); // by key
  sorted = []; // it is kept, since sorting what is nearly in order costs little
  isSorted = true;
  changed = new Map(); // the places of the cells that are to flash, by key
  shown = [];
  drawn = new Map(); // table rows, by key

  constructor(metric) {
    this.element = document.getElementById("card").content.firstElementChild.cloneNode(true);
    const parts = {heading: "h2", count: ".count", filter: "input", note: ".note", leftOut: ".left-out", tiles: ".tiles", scroller: ".scroller", head: "thead tr", body: "tbody", foot: "tfoot tr"};
    for (const [name, selector] of Object.entries(parts)) this[name] = this.element.querySelector(selector);
    this.heading.textContent = titled(metric.name);
    this.heading.title = metric.select;
    this.filter.ariaLabel = "Filter " + titled(metric.name);
    this.filter.oninput = () => { this.scroller.scrollTop = 0; this.draw(); };
    this.scroller.onscroll = () => this.drawRows();
  }

  noteQuarantined(rows) {
    this.leftOut.hidden = !rows;
    this.leftOut.textContent = `${rows.toLocaleString()} ${rows === 1 ? "row is" : "rows are"} in quarantine, and not counted here.`;
  }

  receive(message) {
    if (message.type === "waiting") {
      this.why = message.why;
    } else if (message.type === "snapshot" || message.type === "changes") {
      const isNews = this.why || message.columns || message.rows.length || message.removed.length;
      this.why = "";
      this.resume = message.resume;
      this.through = new Date(message.through);
      if (!isNews) return;
      this.apply(message);
    }
    this.frame ??= requestAnimationFrame(() => { this.frame = null; this.draw(); });
  }

  apply(message) {
    if (message.columns) {
      this.layOut(message.columns.filter(c => c.role !== "key"));
      this.rows.clear();
      this.sorted = [];
    }
    for (const key of message.removed ?? []) {
      this.rows.delete(key);
      this.changed.delete(key);
    }
    if (this.sorted.length !== this.rows.size) this.sorted = this.sorted.filter(row => this.rows.has(row.key));
    for (const object of message.rows) {
      const values = this.columns.map(c => isNumber(c) ? unitsOf(object[c.name]) : object[c.name]);
      let row = this.rows.get(object._group);
      if (!row || this.order.some(({at}) => row.values[at] !== values[at])) this.isSorted = false;
      if (!row) {
        this.rows.set(object._group, row = {key: object._group, values: []});
        this.sorted.push(row);
      }
      if (!message.columns) this.changed.set(row.key, values.map((value, at) => value !== row.values[at] || this.hasChanged(row, at)));
      row.values = values;
      row.text = this.dimensions.map(({name}) => object[name] ?? "").join(" ").toLowerCase();
    }
  }

  hasChanged(row, at) {
    return this.changed.get(row.key)?.[at];
  }

  layOut(columns) {
    if (this.layout === (this.layout = JSON.stringify(columns))) return;
    this.columns = columns.map((c, at) => ({...c, at, scale: c.scale ?? 0, isFigure: isNumber(c) && c.role !== "dimension", width: 0}));
    this.dimensions = this.columns.filter(c => c.role === "dimension");
    // The latest day comes first.
    const moments = this.dimensions.filter(isMoment), others = this.dimensions.filter(c => !isMoment(c));
    this.usualOrder = this.order = [...moments.map(({at}) => ({at, sign: -1})), ...others.map(({at}) => ({at, sign: 1}))];
    const totals = this.columns.filter(c => c.role === "total" && c.isFigure);
    this.barred = totals.find(c => c.kind === "decimal") ?? totals[0];
    this.drawn.clear();
    for (const part of [this.head, this.foot, this.tiles]) part.replaceChildren();
    for (const c of this.columns) {
      const th = add(this.head, "th"), tile = add(this.tiles, "div");
      th.classList.toggle("number", c.isFigure);
      add(th, "button", titled(c.name)).onclick = () => this.sortBy(c);
      add(this.foot, "td");
      add(tile, "dt", titled(c.name));
      add(tile, "dd");
    }
  }

  sortBy({at, isFigure}) {
    const [first] = this.order;
    this.order = [{at, sign: first?.at === at ? -first.sign : isFigure ? -1 : 1}, ...this.usualOrder];
    this.isSorted = false;
    this.scroller.scrollTop = 0;
    this.draw();
  }

  compare(a, b) {
    for (const {at, sign} of this.order) {
      const x = a.values[at], y = b.values[at];
      if (x === y) continue;
      if (x === null || y === null) return x === null ? 1 : -1;
      return sign * (this.columns[at].kind === "text" ? collator.compare(x, y) : x < y ? -1 : 1);
    }
    return a.key < b.key ? -1 : 1;
  }

  draw() {
    const isHeadline = this.rows.size === 1 && !this.dimensions.length;
    this.element.classList.toggle("headline", isHeadline);
    this.tiles.hidden = !isHeadline;
    this.scroller.hidden = isHeadline || !this.rows.size;
    this.filter.hidden = this.rows.size <= fewRows && !this.filter.value;
    this.note.textContent = this.why ? titled(this.why.slice(0, 1)) + this.why.slice(1) + "." : this.rows.size ? "" : "Nothing yet.";
    this.note.hidden = !this.note.textContent;

    if (!this.isSorted) this.sorted.sort((a, b) => this.compare(a, b));
    this.isSorted = true;
    const words = this.filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    this.shown = words.length ? this.sorted.filter(row => words.every(word => row.text.includes(word))) : this.sorted;
    const all = this.rows.size.toLocaleString() + (this.rows.size === 1 ? " row" : " rows");
    this.count.textContent = this.scroller.hidden ? "" : words.length ? `${this.shown.length.toLocaleString()} of ${all}` : all;
    this.addUp();
    if (isHeadline) {
      const [row] = this.sorted;
      this.columns.forEach(c => this.fill(this.tiles.children[c.at].lastChild, c, row.values[c.at], this.hasChanged(row, c.at)));
    } else if (this.rows.size) {
      this.drawEnds();
      this.drawRows();
    }
    this.changed.clear();
  }

  addUp() {
    for (const c of this.columns.filter(c => c.isFigure)) {
      c.total = c.largest = 0n;
      for (const {values} of this.shown) {
        const units = values[c.at] ?? 0n;
        c.total += units;
        if (size(units) > c.largest) c.largest = size(units);
      }
      c.places = placesFor(c.scale, c.largest);
    }
  }

  drawEnds() {
    // Amounts in several currencies have no total.
    const isMixed = this.dimensions.some(({name, at}) => /currency|ccy|币种/i.test(name) && this.shown.some(row => row.values[at] !== this.shown[0].values[at]));
    const adds = c => c.role === "total" && c.isFigure && !(isMixed && c.kind === "decimal");
    this.foot.hidden = !this.columns.some(adds);
    for (const c of this.columns) {
      const th = this.head.children[c.at], td = this.foot.children[c.at];
      th.ariaSort = this.order[0]?.at !== c.at ? null : this.order[0].sign > 0 ? "ascending" : "descending";
      if (adds(c)) {
        this.fill(td, c, c.total, this.changed.size > 0);
      } else {
        td.textContent = c.at ? "" : "Total";
      }
      // A column only ever widens, so that nothing jumps as the rows scroll or change.
      const texts = [c.name + " ↓", td.textContent, ...c.isFigure ? [this.spell(c, c.largest)] : this.shown.slice(0, 200).map(row => this.spell(c, row.values[c.at]))];
      c.width = Math.min(c.kind === "text" ? 22 : 60, Math.max(c.width, ...texts.map(text => text.length + (text.match(/[\u2e80-\uffff]/g)?.length ?? 0))));
    }
    const room = c => c.width + (c.at ? 4 : 5) + (adds(c) ? c.width / 8 : 0), whole = this.columns.reduce((sum, c) => sum + room(c), 0);
    this.columns.forEach(c => this.head.children[c.at].style.width = 100 * room(c) / whole + "%");
    this.element.style.setProperty("--needs", 0.92 * whole + "ch");
  }

  drawRows() {
    const first = Math.max(0, Math.min(Math.floor(this.scroller.scrollTop / rowHeight) - rowsAbove, this.shown.length - rowsDrawn));
    const inSight = this.shown.slice(first, first + rowsDrawn), drawn = new Map();
    for (const row of inSight) {
      const tr = this.drawn.get(row.key) ?? document.createElement("tr");
      for (const c of this.columns) {
        const td = tr.children[c.at] ?? add(tr, "td"), value = row.values[c.at];
        this.fill(td, c, value, this.hasChanged(row, c.at));
        if (c === this.barred) {
          td.classList.add("bar");
          td.style.setProperty("--share", (value ? 100 * Number(size(value)) / Number(c.largest) : 0) + "%");
        }
      }
      drawn.set(row.key, tr);
    }
    this.drawn = drawn;
    const [above, below] = [this.body.firstElementChild, this.body.lastElementChild], all = [above, ...drawn.values(), below];
    for (const [gap, rows] of [[above, first], [below, this.shown.length - first - inSight.length]]) {
      gap.hidden = !rows;
      gap.style.height = rows * rowHeight + "px";
    }
    place(this.body, all);
  }

  spell(c, value) {
    if (value === null) return c.role === "dimension" ? "(none)" : "–";
    if (value === "") return "(empty)";
    if (c.isFigure) return spell(value, c.scale, c.places);
    if (isNumber(c)) return c.scale ? spell(value, c.scale, c.scale) : String(value); // a year or a code takes no separators
    if (c.kind === "boolean") return value ? "Yes" : "No";
    return c.kind === "timestamp" ? value.replace(/ 00:00:00$/, "") : value;
  }

  fill(cell, c, value, hasChanged) {
    const text = this.spell(c, value);
    if (cell.textContent !== text) {
      cell.textContent = text;
      if (hasChanged) flash(cell);
    }
    cell.title = c.isFigure && value !== null ? spell(value, c.scale, c.scale) : text;
    cell.classList.toggle("number", c.isFigure);
    cell.classList.toggle("negative", c.isFigure && value < 0n);
    cell.classList.toggle("nothing", value === null || value === "");
  }
}
