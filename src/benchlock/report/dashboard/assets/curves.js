// Scores over the number that sets runs apart, such as a checkpoint's step.
"use strict";

/** A card for each kind of run, which offers each suite of a battery. */
function curveCards(curves, runs) {
  return [...Map.groupBy(curves, (curve) => curve.kind).values()].map((own) => {
    const place = el("div");
    const options = own.map((curve, index) => [String(index), curve.suite ?? "All suites"]);
    const show = (chosen) => {
      const choice = own.length > 1 && dropdown("Suite", options, chosen, show);
      refill(place, curveCard(own[chosen], runs, choice));
    };
    show("0");
    return place;
  });
}

function curveCard(curve, runs, choice) {
  const byId = new Map(runs.map((run) => [run.run_id, run]));
  const lines = curve.lines.map(({ name, points }) => ({
    name,
    points: points.map((point) => ({ ...point, run: byId.get(point.run_id) })),
  }));
  const { title, columns, cells, notes: said } = curve.table;
  const inOrder = lines.flatMap((line) => line.points);
  const isText = (name) => name === "Run" || name === columns[0];
  const rows = inOrder.map((point, index) => {
    const links = {
      Run: gridLink(point.run),
      Change: point.change && comparisonLink(point.run, byId.get(point.change.b)),
    };
    const cell = (text, column) => {
      const href = links[columns[column]];
      const tag = isText(columns[column]) ? "td" : "td.number";
      return el(tag, href ? el("a", { href }, text) : text);
    };
    return el("tr", cells[index].map(cell));
  });
  const headings = columns.map((name) => el(isText(name) ? "th" : "th.number", name));
  return card(
    title,
    "With the 95% interval as a band. A run with no score leaves a gap.",
    choice && el("div.toolbar", choice),
    chart(title, () => curveChart(lines, curve)),
    lines.length > 1 && seriesLegend(lines.map((line) => line.name)),
    listTable(headings, rows),
    notes(said),
  );
}

/** Three datasets for each line: its scores, and the two edges of its band. */
function curveChart(lines, { axis, is_logarithmic: isLogarithmic }) {
  const datasets = lines.flatMap(({ name, points }, index) => {
    const style = seriesStyle(index);
    const data = (key) => points.map((point) => ({ ...point, y: point[key] }));
    const edge = { showLine: true, borderWidth: 0, pointRadius: 0, pointHoverRadius: 0 };
    const backgroundColor = Chart.helpers.color(style.borderColor).alpha(0.16).rgbString();
    return [
      { ...style, label: name, data: data("score"), pointRadius: 4 },
      { ...edge, data: data("low") },
      { ...edge, data: data("high"), fill: "-1", backgroundColor },
    ];
  });
  const label = ({ raw: { run, score, low, high } }) =>
    `${run.name}: ${percent(score)} (${percent(low)} to ${percent(high)})`;
  const tooltip = {
    filter: ({ datasetIndex }) => datasetIndex % 3 === 0,
    callbacks: { label, title: () => "" },
  };
  const x = {
    type: isLogarithmic ? "logarithmic" : "linear",
    bounds: "data",
    title: { display: true, text: axis + (isLogarithmic ? " (log scale)" : "") },
    ticks: { maxTicksLimit: 11, format: { notation: "compact", maximumSignificantDigits: 4 } },
  };
  return {
    type: "scatter",
    data: { datasets },
    options: { scales: { x, y: scoreAxis() }, plugins: { tooltip } },
  };
}
