// The charts, by Chart.js. The tables on the page give the same figures run by run.
"use strict";

const POINT_SHAPES = ["circle", "rectRot", "triangle", "rect", "crossRot", "star", "cross"];
const SERIES_COLOURS = 6;
const BARS_SHOWN = 8;

const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** `configure` is called again whenever the theme changes. */
function chart(description, configure) {
  const canvas = el("canvas", { role: "img", "aria-label": description });
  const draw = () => {
    Chart.getChart(canvas)?.destroy();
    Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, locale: "en" });
    Object.assign(Chart.defaults, { color: themed("muted"), borderColor: themed("line") });
    Chart.defaults.font.family = themed("sans");
    new Chart(canvas, configure());
  };
  // Only once the canvas is in the page does it have a size.
  requestAnimationFrame(draw);
  addEventListener("themechange", draw);
  return el("div.chart", canvas);
}

function costCard(runs) {
  // Local models are free, and tokens are then the cost that differs.
  const isPriced = runs.some((run) => run.spend.known_cost_usd > 0);
  const unit = isPriced ? "US dollars" : "output tokens";
  const costOf = ({ spend }) => (isPriced ? knownCost(spend) : spend.output_tokens);
  const known = runs.filter((run) => costOf(run) !== null);
  if (known.length === 0) return null;
  const tooltip = {
    callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${percent(raw.y)}` },
  };
  const configure = () => ({
    type: "scatter",
    data: {
      datasets: known.map((run, index) => pointWithInterval(run, costOf(run), index)),
    },
    options: {
      layout: { padding: 8 },
      scales: {
        x: {
          beginAtZero: true,
          grace: "8%",
          title: { display: true, text: `Cost of the run, in ${unit}` },
        },
        y: {
          min: 0,
          max: 1,
          ticks: {
            stepSize: 0.25,
            format: { style: "percent", maximumFractionDigits: 0, minimumFractionDigits: 0 },
          },
        },
      },
      plugins: {
        tooltip,
        legend: { position: "bottom", labels: { usePointStyle: true, boxHeight: 8 } },
      },
    },
  });
  const remark = (text, some) =>
    some.length > 0 ? [`${text}: ${some.map((run) => run.name).join(", ")}.`] : [];
  const remarks = [
    ...remark(
      "Left out, as the cost is unknown",
      runs.filter((run) => costOf(run) === null),
    ),
    ...remark(
      "Drawn without some calls of unknown cost",
      known.filter((run) => isPriced && run.spend.cost_usd === null),
    ),
  ];
  return card(
    "Score against cost",
    isPriced
      ? "With 95% intervals."
      : "With 95% intervals. No run has a known cost above $0, so tokens stand in.",
    chart(`Score against ${unit}, for ${counted(known.length, "run")}`, configure),
    notes(remarks),
  );
}

function knownCost({ calls, unpriced_calls: unpriced, known_cost_usd: usd }) {
  return unpriced < calls ? usd : null;
}

function pointWithInterval(run, x, index) {
  const colour = themed(`series-${index % SERIES_COLOURS}`);
  return {
    label: run.name,
    data: [run.score, run.low ?? run.score, run.high ?? run.score].map((y) => ({ x, y })),
    showLine: true,
    clip: false,
    borderWidth: 1.5,
    borderColor: colour,
    backgroundColor: colour,
    pointStyle: POINT_SHAPES[index % POINT_SHAPES.length],
    pointRadius: [6, 0, 0],
    pointHoverRadius: [8, 0, 0],
  };
}

function causesCard(runs) {
  const [causes, checks] = ["causes", "failed_checks"].map((name) => commonest(runs, name));
  const bars = [
    ...causes.map(([name, count]) => [`Cause: ${name}`, count, "series-1"]),
    ...checks.map(([name, count]) => [`Check: ${name}`, count, "series-0"]),
  ];
  if (bars.length === 0) return null;
  const configure = () => ({
    type: "bar",
    data: {
      labels: bars.map(([name]) => (name.length > 36 ? `${name.slice(0, 35)}…` : name)),
      datasets: [
        {
          data: bars.map(([, count]) => count),
          backgroundColor: bars.map(([, , colour]) => themed(colour)),
          maxBarThickness: 18,
          borderRadius: 3,
        },
      ],
    },
    options: {
      indexAxis: "y",
      layout: { padding: 8 },
      scales: {
        x: { ticks: { precision: 0 }, title: { display: true, text: "Failed trials" } },
        y: { grid: { display: false }, ticks: { autoSkip: false } },
      },
      plugins: { legend: { display: false } },
    },
  });
  const description = bars.map(([name, count]) => `${name}, ${count}`).join("; ");
  const subtitle = `The commonest causes and failing checks, over ${counted(runs.length, "run")}.`;
  return card("Why trials failed", subtitle, chart(description, configure));
}

function commonest(runs, finding) {
  const totals = new Map();
  for (const [name, count] of runs.flatMap((run) => Object.entries(run.findings[finding]))) {
    totals.set(name, (totals.get(name) ?? 0) + count);
  }
  return [...totals].sort((a, b) => b[1] - a[1]).slice(0, BARS_SHOWN);
}
