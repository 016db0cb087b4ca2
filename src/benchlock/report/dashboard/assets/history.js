// An experiment's scores over time, for models that were run more than once.
"use strict";

const HISTORY_SHOWN = 6;

const timeOf = (run) => run.began.slice(0, 16).replace("T", " ");
const seriesOf = (run) =>
  run.condition === "default" ? run.model : `${run.model} (${run.condition})`;

function historyCard(runs) {
  // A score on some of the scenarios, or on the development cases, would look like a change.
  const isWhole = (run) => run.findings && !run.baseline && !run.subset && run.purpose !== "dev";
  const inOrder = runs.filter(isWhole).sort((a, b) => a.began.localeCompare(b.began));
  const series = Map.groupBy(inOrder, seriesOf);
  if (series.size === inOrder.length) return null;
  const row = (run) => {
    const own = series.get(seriesOf(run));
    return historyRow(run, own[own.indexOf(run) - 1]);
  };
  const headings = [
    "Model",
    "Began (UTC)",
    "Why",
    el("th.number", "Score"),
    el("th.number", "Change"),
  ];
  return card(
    "Scores over time",
    "Every scored run of the whole suite. Planned runs are the large points. A change may be chance.",
    chart(`The scores of ${counted(inOrder.length, "run")}, in order`, () => historyChart(series)),
    seriesLegend([...series.keys()]),
    shortened(inOrder.toReversed(), HISTORY_SHOWN, (some) => table(headings, some.map(row))),
  );
}

function historyRow(run, previous) {
  const change = () => {
    const points = (100 * (run.score - previous.score)).toLocaleString("en", {
      ...TENTHS,
      signDisplay: "exceptZero",
    });
    return el("a", { href: comparisonLink(run, previous) }, points);
  };
  return el(
    "tr",
    el("th", { scope: "row" }, el("a", { href: gridLink(run) }, run.name)),
    el("td.time", timeOf(run)),
    el(
      "td",
      run.cells.Why || "planned",
      previous && run.set !== previous.set && " (other scenarios or labels)",
    ),
    el(
      "td.number",
      percent(run.score),
      run.cells["Cut off"] && ` (${run.cells["Cut off"]} cut off)`,
    ),
    el("td.number", previous && change()),
  );
}

/** Commands are evenly spaced, or a busy day's runs would fall on one spot. */
function historyChart(series) {
  const moments = [...new Set([...series.values()].flat().map((run) => run.began))].sort();
  const datasets = [...series].map(([label, runs], index) => ({
    ...seriesStyle(index),
    label,
    data: runs.map((run) => ({ x: moments.indexOf(run.began), y: run.score, began: timeOf(run) })),
    pointRadius: runs.map((run) => (run.kind === "planned" ? 7 : 3.5)),
  }));
  const callback = (place) => moments[place] && timeOf({ began: moments[place] }).split(" ");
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
