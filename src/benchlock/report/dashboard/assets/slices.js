// The heat map of scores by slice. Each cell leads to its scenarios in the grid.
"use strict";

const SLICE_VALUES_SHOWN = 60;
const RUNS_ACROSS = 4;

function slicesCard(runs) {
  const names = [...new Set(runs.flatMap((run) => run.findings.slices.map((each) => each.slice)))];
  if (names.length === 0) return null;
  const body = el("div");
  const show = (chosen) => {
    const choices = segments(
      "Slice",
      names.map((name) => [name, name]),
      chosen,
      show,
    );
    refill(body, names.length > 1 && el("div.toolbar", choices), heatMap(runs, chosen));
  };
  show(names[0]);
  return card(
    "By slice",
    "The score on each group of scenarios. Stronger colour is a higher score.",
    body,
  );
}

function heatMap(runs, name) {
  const ofRun = (run) => run.findings.slices.filter((each) => each.slice === name);
  const scores = runs.map((run) => new Map(ofRun(run).map((each) => [each.value, each])));
  const values = [...new Set(scores.flatMap((each) => [...each.keys()]))].sort(naturally);
  const shown = values.slice(0, SLICE_VALUES_SHOWN);
  const cell = (index, value) => heatCell(runs[index], scores[index].get(value));
  const row = (heading, cells) => el("tr", el("th", { scope: "row" }, heading), cells);
  const byValue = () =>
    table(
      [name, ...runs.map(runHeading)],
      shown.map((value) =>
        row(
          value,
          runs.map((_, index) => cell(index, value)),
        ),
      ),
    );
  const byRun = () =>
    table(
      [name, ...shown.map((value) => el("th.run", el("span", value)))],
      runs.map((run, index) =>
        row(
          run.name,
          shown.map((value) => cell(index, value)),
        ),
      ),
    );
  const remarks = [
    runs.flatMap(ofRun).some((each) => each.too_small) && "† Too few scenarios to say anything.",
    shown.length < values.length &&
      `The first ${shown.length} of ${number(values.length)} values. report.md has all.`,
  ];
  return [
    // The longer of the two lists runs down the page, which has room for it.
    el("div.heat", runs.length > Math.max(RUNS_ACROSS, shown.length) ? byRun() : byValue()),
    notes(remarks.filter(Boolean)),
  ];
}

function heatCell(run, found) {
  if (found?.score == null) return el("td");
  const href = gridLink(run, { slice: sliceKey(found.slice, found.value) });
  const title =
    found.low === null ? null : `95% interval: ${percent(found.low)} to ${percent(found.high)}`;
  const passes = `${number(found.passed)}/${number(found.answered)}`;
  const count = [
    run.findings.graded ? `of ${number(found.answered)}` : passes,
    found.too_small && " †",
  ];
  return el(
    "td",
    el("a", { href, title, "--score": found.score }, percent(found.score), " ", el("small", count)),
  );
}

function runHeading(run) {
  return el(
    "th.run",
    { scope: "col" },
    el("span", { title: run.name }, run.model),
    " ",
    el("small", runQualifier(run)),
  );
}

/** What tells a run from the others of its model. */
function runQualifier(run) {
  const condition = run.condition === "default" ? null : run.condition;
  const unplanned = run.tag ?? (!run.baseline && run.why_unplanned);
  return [run.baseline ? "baseline" : condition, unplanned].filter(Boolean).join(", ");
}
