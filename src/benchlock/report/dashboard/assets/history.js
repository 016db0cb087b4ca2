// An experiment's scores over time, for models that were run more than once.
"use strict";

const HISTORY_SHOWN = 6;

const timeOf = (run) => run.began.slice(0, 16).replace("T", " ");
const cellName = (run) =>
  run.condition === "default" ? run.model : `${run.model} (${run.condition})`;

/** A line joins a planned run and its reruns, or drafts, or imports. An override stands alone. */
function seriesOf(run) {
  if (run.kind === "planned" || run.rerun_of) return cellName(run);
  if (run.purpose === "draft") return `${cellName(run)}, drafts`;
  return run.purpose === "import" && run.is_comparable ? `${cellName(run)}, imports` : run.name;
}

function historyCard({ gaps }, runs) {
  const hasEnded = (run) => run.findings || run.status === "error";
  // A score on some of the scenarios, or on the development cases, would look like a change.
  const inOrder = runs
    .filter((run) => hasEnded(run) && run.is_whole && !run.baseline)
    .sort((a, b) => a.began.localeCompare(b.began));
  if (new Set(inOrder.map(cellName)).size === inOrder.length) return null;
  const series = Map.groupBy(inOrder, seriesOf);
  const row = (run) => {
    const own = series.get(seriesOf(run));
    const earlier = own.slice(0, own.indexOf(run)).filter((each) => each.findings);
    const before = earlier.find((each) => each.run_id === run.rerun_of) ?? earlier.at(-1);
    return historyRow(run, run.findings && before, gaps);
  };
  const headings = [
    "Run",
    "Began (UTC)",
    "Why",
    el("th.number", "Score"),
    el("th.number", "Change"),
  ];
  return card(
    "Scores over time",
    "Every finished run of the whole suite. Planned runs are the large points. A rerun's change is from its planned run, and a draft's from the draft before. An override stands alone.",
    chart(`The scores of ${counted(inOrder.length, "run")}, in order`, () => historyChart(series)),
    seriesLegend([...series.keys()]),
    shortened(inOrder.toReversed(), HISTORY_SHOWN, (some) => listTable(headings, some.map(row))),
  );
}

function historyRow(run, before, gaps) {
  const change = () => {
    const points = (100 * (run.score - before.score)).toLocaleString("en", {
      ...TENTHS,
      signDisplay: "exceptZero",
    });
    const gap = gapBetween(gaps, run, before);
    const tag = gap && [" ", verdictTag(gap, gap.a !== run.run_id)];
    return [el("a", { href: comparisonLink(run, before) }, points), tag];
  };
  const cutOff = run.cells["Cut off"] && ` (${run.cells["Cut off"]} cut off)`;
  return el(
    "tr",
    el("th", { scope: "row" }, el("a", { href: gridLink(run) }, run.name)),
    el("td.time", timeOf(run)),
    el(
      "td",
      run.cells.Why || "planned",
      before && run.set !== before.set && " (other scenarios or labels)",
      !run.findings && el("div.cause", run.causes ?? run.cause),
    ),
    el("td.number", run.findings ? [percent(run.score), cutOff] : el("span.tag.alarm", "Error")),
    el("td.number", before && change()),
  );
}

/** Commands are evenly spaced, or a busy day's runs would fall on one spot. */
function historyChart(series) {
  const every = [...series.values()].flat();
  const moments = [...new Set(every.map((run) => run.began))].sort();
  // A run in Error has no point, so the axis names it.
  const errors = new Set(every.filter((run) => !run.findings).map((run) => run.began));
  const datasets = [...series].map(([label, runs], index) => ({
    ...seriesStyle(index),
    label,
    spanGaps: true,
    data: runs.map((run) => ({ x: moments.indexOf(run.began), y: run.score, began: timeOf(run) })),
    pointRadius: runs.map((run) => (run.kind === "planned" ? 7 : 3.5)),
  }));
  const callback = (place) => {
    const began = moments[place];
    return began && [...timeOf({ began }).split(" "), errors.has(began) ? "✕ Error" : ""];
  };
  const x = { min: 0, max: moments.length - 1, ticks: { precision: 0, maxRotation: 0, callback } };
  const callbacks = {
    title: ([{ raw }]) => raw.began,
    label: ({ dataset, raw }) => `${dataset.label}: ${percent(raw.y)}`,
  };
  return {
    type: "scatter",
    data: { datasets },
    options: { scales: { x, y: scoreAxis() }, plugins: { tooltip: { callbacks } } },
  };
}
