// Building elements. Text is only ever set as text, and the page's policy forbids anything else.
"use strict";

// Control codes but for tab and line ends, and the marks that reorder text.
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function printable(text) {
  return text.replace(CONTROL, (code) => `\\u${code.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Children may be nested lists. Null and false are left out. */
function fill(parent, ...children) {
  const shown = children.flat(Infinity).filter((child) => child != null && child !== false);
  parent.replaceChildren(...shown.map((c) => (c instanceof Node ? c : printable(String(c)))));
  return parent;
}

/** `el("a.quiet", { href, onclick }, "text")`. The attributes may be left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  return fill(node, children);
}

/** Redraws, and gives the focus back to the control with the same `data-key`. */
function refill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(parent, children);
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
}

function card(title, subtitle, ...children) {
  return el("section.card", el("header", el("h2", title), subtitle && el("p", subtitle)), children);
}

function table(headings, rows) {
  const cells = headings.map((each) => (each instanceof Node ? each : el("th", each)));
  const drawn = el("table", el("thead", el("tr", cells)), el("tbody", rows));
  const frame = el("div.scrolls", drawn);
  // Phones show no scroll bar, so a table that is cut at its edge would look complete.
  const mark = () => frame.classList.toggle("is-cut", frame.scrollWidth > frame.clientWidth + 1);
  const observer = new ResizeObserver(() => requestAnimationFrame(mark));
  for (const each of [frame, drawn]) observer.observe(each);
  return frame;
}

/** For rows that are read one at a time. On a phone each is a block, and each cell is named. */
function listTable(headings, rows) {
  const frame = table(headings, rows);
  const names = [...frame.querySelectorAll("thead th")].map((each) => each.textContent);
  for (const row of rows)
    for (const cell of [...row.cells].slice(1)) cell.dataset.heading = names[cell.cellIndex];
  frame.classList.toggle("list", names.length > 2);
  return frame;
}

function notes(lines) {
  return (
    lines.length > 0 &&
    el(
      "ul.notes",
      lines.map((line) => el("li", line)),
    )
  );
}

/** Draws the first `limit` items, over a button that draws them all. */
function shortened(items, limit, draw) {
  if (items.length <= limit) return draw(items);
  const onclick = () => fill(place, draw(items));
  const more = el("button.button.more", { onclick }, `Show all ${number(items.length)}`);
  const place = el("div", draw(items.slice(0, limit)), more);
  return place;
}

function figures(pairs) {
  const known = pairs.filter(([, value]) => value != null);
  return el(
    "dl.figures",
    known.map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

/** `options` are pairs of a value and its label. */
function dropdown(label, options, chosen, onChoose) {
  const onchange = (event) => onChoose(event.target.value);
  return el(
    "select",
    { "aria-label": label, "data-key": label, onchange },
    options.map(([value, text]) =>
      el("option", { value, selected: value === chosen ? "" : null }, text),
    ),
  );
}

function segments(label, options, chosen, onChoose) {
  const buttons = options.map(([value, text]) => {
    const state = { "aria-pressed": value === chosen, "data-key": `${label} ${value}` };
    return el("button", { ...state, onclick: () => onChoose(value) }, text);
  });
  return el("div.segments", { role: "group", "aria-label": label }, buttons);
}

function copyButton(label, text) {
  const onclick = async () => {
    try {
      await navigator.clipboard.writeText(text());
      fill(button, "Copied");
      setTimeout(() => fill(button, label), 1500);
    } catch {
      // Plain HTTP has no clipboard.
      prompt("Copy this:", text());
    }
  };
  const button = el("button.button", { onclick, "data-key": label, "aria-live": "polite" }, label);
  return button;
}

// Ties round as they do in the report.
const TENTHS = { minimumFractionDigits: 1, maximumFractionDigits: 1, roundingMode: "halfEven" };
const percent = (share) => (share == null ? "–" : `${(share * 100).toLocaleString("en", TENTHS)}%`);
const number = (count) => count?.toLocaleString("en");
const capital = (word) => word[0].toUpperCase() + word.slice(1);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

const COLLATOR = new Intl.Collator("en", { numeric: true });

/** Sorts numbers by value, signs and fractions included, and ahead of other texts. */
function naturally(a, b) {
  const [x, y] = [a, b].map((text) => (text.trim() ? Number(text) : NaN));
  return isNaN(x) - isNaN(y) || x - y || COLLATOR.compare(a, b);
}
