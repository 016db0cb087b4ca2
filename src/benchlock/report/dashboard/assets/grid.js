// The scenario × model grid, a page at a time, with its filters.
"use strict";

const PAGE_ROWS = 50;
const TYPING_PAUSE_MS = 200;
const GRID_STATE = ["kind", "only", "show", "slice", "text", "page"];

class Grid {
  /** The rows that pass the filters, on every page. */
  rows = [];

  constructor(runs) {
    this.runs = runs;
    const oninput = () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => {
        this.typing = null;
        adjust({ text: this.search.value, page: null });
      }, TYPING_PAUSE_MS);
    };
    const placeholder = "Search ids, prompts and replies";
    this.search = el("input", { type: "search", "aria-label": "Search", placeholder, oninput });
    this.filters = el("div.filters");
    this.body = el("div.card.grid", { onkeydown: moveBetweenCells, onfocusin: keepOneTabStop });
    this.element = el("div.grid-view", el("div.toolbar", this.filters, this.search), this.body);
  }

  async show(state) {
    const key = JSON.stringify(GRID_STATE.map((name) => state[name]));
    if (key === this.key) return;
    this.key = key;
    const isStale = () => key !== this.key;
    // What is being typed is newer than the URL.
    if (!this.typing) this.search.value = state.text ?? "";
    this.body.ariaBusy = "true";
    const scope = gridScope(this.runs, state);
    const found = await filteredRows(scope, state, isStale);
    if (!found) return;
    const show = Object.hasOwn(found, state.show) ? state.show : "all";
    const rows = found[show];
    const pages = Math.ceil(rows.length / PAGE_ROWS);
    const page = Math.max(1, Math.min(parseInt(state.page) || 1, pages));
    const visible = rows.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS);
    const lines = await Promise.all(visible.map((row) => gridRow(row, scope.columns)));
    if (isStale()) return;
    this.rows = rows;
    refill(this.filters, gridFilters(scope, found, show, state.slice));
    const headings = [
      scope.sets.some((set) => set.pairs) ? "Minimal pair" : "Scenario",
      ...scope.columns.map(columnHeading),
    ];
    const content =
      rows.length > 0
        ? table(headings, lines)
        : el("p.empty", "No scenario matches these filters.");
    refill(this.body, content, el("footer", legend(), pager(page, pages)));
    this.body.querySelector(".cell")?.setAttribute("tabindex", 0);
    this.body.ariaBusy = "false";
  }
}

function gridFilters({ kinds, kind, ofKind, only, sets }, found, show, slice) {
  const set = (name, others) => (value) => adjust({ [name]: value, page: null, ...others });
  const capital = (word) => word[0].toUpperCase() + word.slice(1);
  const outcomes = Object.entries(found).map(([name, rows]) => [
    name,
    [capital(name), " ", el("small", number(rows.length))],
  ]);
  const pairs = sets.flatMap((each) => each.slices.values.flat());
  const slices = new Map(pairs.map((pair) => [sliceKey(...pair), pair.join(": ")]));
  const byLabel = [...slices].sort((a, b) => a[1].localeCompare(b[1], "en", { numeric: true }));
  return [
    kinds.includes("unplanned") &&
      segments(
        "Runs",
        kinds.map((each) => [each, capital(each)]),
        kind,
        set("kind", { only: null }),
      ),
    segments("Outcome", outcomes, show, set("show")),
    dropdown(
      "Run",
      [["", "All runs"], ...ofKind.map((run) => [run.run_id, run.name])],
      only?.run_id,
      set("only"),
    ),
    slices.size > 0 && dropdown("Slice", [["", "All slices"], ...byLabel], slice, set("slice")),
  ];
}

function columnHeading(run) {
  const heading = runHeading(run);
  heading.append(" ", el(run.status === "error" ? "b.alarm" : "b", run.cells.Score));
  return heading;
}

async function gridRow({ set, ids }, runs) {
  const scenarios = await Promise.all(ids.map((id) => set.scenario(id)));
  const [name, summary] =
    ids.length === 2
      ? [scenarios[0].cluster, differenceInBrief(...scenarios)]
      : [ids[0], scenarios[0].prompt.slice(0, 200)];
  const cells = runs.map((run) =>
    el(
      "td",
      el(
        "div.cells",
        ids.map((id) => gridCell(run, id)),
      ),
    ),
  );
  return el("tr", el("th", { scope: "row" }, el("b", name), " ", el("small", summary)), cells);
}

function gridCell(run, id) {
  const marks = run.marksOf(id);
  if (!marks) return el("span.absent", { title: "Not in this run" }, "–");
  const { name, sign } = outcomeOf(marks);
  const label = `${id}, ${run.name}: ${name}`;
  const onclick = () => go({ run: run.run_id, scenario: id });
  const attributes = { onclick, tabindex: -1, title: label, "aria-label": label };
  return el(
    `button.cell.${name}`,
    attributes,
    sign,
    marks.length > 1 && el("small", passesOf(marks)),
  );
}

/** Out of the repeats that have a verdict: a lost trial is not a failed one. */
function passesOf(marks) {
  const count = (mark) => marks.split(mark).length - 1;
  return count("P") + count("F") > 0 && `${count("P")}/${count("P") + count("F")}`;
}

function legend() {
  const { P, F, L, W, U } = OUTCOMES;
  const entries = [P, F, FLAKY, L, W, U].map(({ name, sign }) =>
    el("li", el(`span.sign.${name}`, sign), name),
  );
  return el("ul.legend", entries);
}

function pager(page, pages) {
  const turn = (label, to) => {
    const isPossible = to >= 1 && to <= pages;
    const onclick = () => isPossible && adjust({ page: to });
    return el("button.button", { onclick, "aria-disabled": !isPossible, "data-key": label }, label);
  };
  const place = `Page ${number(page)} of ${number(pages)}`;
  return (
    pages > 1 &&
    el(
      "nav.pager",
      { "aria-label": "Pages" },
      place,
      turn("Previous", page - 1),
      turn("Next", page + 1),
    )
  );
}

function moveBetweenCells(event) {
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[
    event.key
  ];
  if (!step || event.altKey || !event.target.matches(".cell")) return;
  event.preventDefault();
  const row = event.target.closest("tr");
  const cellsOf = (each) => [...(each?.querySelectorAll(".cell") ?? [])];
  const cells = cellsOf(row.parentElement.rows[row.sectionRowIndex + step[0]]);
  cells[Math.min(cellsOf(row).indexOf(event.target) + step[1], cells.length - 1)]?.focus();
}

/** Tab passes over the grid in one step, and comes back to the same cell. */
function keepOneTabStop({ target, currentTarget }) {
  if (!target.matches(".cell")) return;
  currentTarget.querySelector(".cell[tabindex='0']")?.setAttribute("tabindex", -1);
  target.tabIndex = 0;
}
