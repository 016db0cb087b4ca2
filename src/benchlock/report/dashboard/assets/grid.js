// The scenario × model grid, a page at a time, with its filters.
"use strict";

const PAGE_ROWS = 50;

class Grid extends Listing {
  title = "Scenarios";

  constructor({ leading }, runs) {
    super(el("div.card.grid", { onkeydown: moveBetweenCells, onfocusin: keepOneTabStop }));
    Object.assign(this, { leading, runs });
    this.element = el("div.grid-view", this.toolbar, this.body);
  }

  async draw(state, isStale) {
    const scope = gridScope(this.runs, this.leading, state);
    const found = await filteredRows(scope, state, isStale);
    const show = Object.hasOwn(found, state.show) ? state.show : "all";
    const [visible, pager] = paged(found[show], PAGE_ROWS, state.page);
    const lines = await Promise.all(visible.map((row) => gridRow(row, scope.columns)));
    const headings = [
      scope.sets.some((set) => set.pairs) ? "Minimal pair" : "Scenario",
      ...scope.columns.map(columnHeading),
    ];
    return {
      ids: found[show].flatMap((row) => row.matching),
      filters: gridFilters(scope, found, { ...state, show }),
      content: [
        lines.length > 0 ? table(headings, lines) : noMatch(),
        el("footer", legend(scope.columns), pager),
      ],
    };
  }
}

function gridFilters({ kinds, kind, ofKind, only, columns, models, sets }, found, { show, slice, why }) {
  const kindNames = kinds.map((each) => [each, capital(each)]);
  const outcomes = Object.entries(found).map(([name, rows]) =>
    countedSegment(name, capital(name), rows),
  );
  const runs = ofKind.map((run) => [run.run_id, run.name]);
  const reasons = new Map(failureReasons(models).map(({ key, label }) => [key, label]));
  for (const { key, label } of failureReasons(columns))
    if (!reasons.has(key)) reasons.set(key, `${label} (baselines only)`);
  // One that was chosen for other runs still filters, so it must still show.
  if (why && !reasons.has(why)) reasons.set(why, `${capital(why.replace(":", ": "))} (none here)`);
  return [
    kinds.includes("unplanned") &&
      segments("Runs", kindNames, kind, refine("kind", { only: null, why: null })),
    segments("Outcome", outcomes, show, refine("show")),
    dropdown("Run", [["", "All runs"], ...runs], only?.run_id, refine("only")),
    sliceFilter(sets, slice),
    reasons.size > 0 &&
      dropdown("Failure", [["", "Any cause or check"], ...reasons], why, refine("why")),
  ];
}

function columnHeading(run) {
  const heading = runHeading(run);
  heading.append(" ", el(run.status === "error" ? "b.alarm" : "b", run.cells.Score));
  return heading;
}

async function gridRow({ set, ids, matching, hit, isFound = () => true }, runs) {
  const scenarios = await Promise.all(ids.map((id) => set.scenario(id)));
  const [name, summary] =
    ids.length === 2
      ? [scenarios[0].cluster, differenceInBrief(...scenarios)]
      : [ids[0], gistOf(scenarios[0])];
  const cells = runs.map((run) =>
    el(
      "td",
      el(
        "div.cells",
        ids.map((id) => gridCell(run, id, matching.includes(id) && isFound(run, id))),
      ),
    ),
  );
  return el(
    "tr",
    el("th", { scope: "row" }, el("b.searched", name), " ", el("small.searched", hit ?? summary)),
    cells,
  );
}

/** A run, or the half of a pair, that the filters leave out stays in its row, faded. */
function gridCell(run, id, isMatching) {
  if (!run.marksOf(id)) return el("span.absent", { title: "Not in this run" }, "–");
  const [{ name, sign }, figure] = run.summaryOf(id);
  const label = `${id}, ${run.name}: ${name}`;
  const onclick = () => openTrial(run, id);
  const attributes = {
    onclick,
    tabindex: -1,
    title: label,
    "aria-label": label,
    "data-matching": isMatching,
    "--score": run.scoreOf(id),
  };
  return el(`button.cell.${name}`, attributes, sign, figure && el("small", figure));
}

function legend(runs) {
  const { P, F, L, W, U } = OUTCOMES;
  const graded = runs.some((run) => run.findings?.graded) ? [PARTIAL] : [];
  const entries = [P, ...graded, F, FLAKY, L, W, U].map(({ name, sign }) =>
    el("li", el(`span.sign.${name}`, sign), name),
  );
  return el("ul.legend", entries);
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
