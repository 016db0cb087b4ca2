// What the charts share, and the bars of failures. Tables on the page give the same figures.
"use strict";

const SERIES_SIGNS = { circle: "●", rectRot: "◆", triangle: "▲", rect: "■", cross: "+" };
const SERIES_COLOURS = 6;
const BARS_SHOWN = 6;

const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** `configure` is called again whenever the theme changes. */
function chart(description, configure) {
  const canvas = el("canvas", { role: "img", "aria-label": description });
  const draw = () => {
    Chart.getChart(canvas)?.destroy();
    Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, locale: "en" });
    Object.assign(Chart.defaults, { color: themed("muted"), borderColor: themed("line") });
    Chart.defaults.font.family = themed("sans");
    Chart.defaults.layout.padding = 8;
    Chart.defaults.plugins.legend.display = false;
    new Chart(canvas, configure());
  };
  // Only once the canvas is in the page does it have a size.
  requestAnimationFrame(draw);
  addEventListener("themechange", draw);
  return el("div.chart", canvas);
}

function scoreAxis() {
  const format = { style: "percent", maximumFractionDigits: 0, minimumFractionDigits: 0 };
  return { min: 0, max: 1, ticks: { stepSize: 0.25, format } };
}

/** Five shapes and six colours tell thirty series apart. */
function seriesLook(index) {
  const shapes = Object.keys(SERIES_SIGNS);
  return { shape: shapes[index % shapes.length], colour: `series-${index % SERIES_COLOURS}` };
}

function seriesStyle(index) {
  const { shape, colour } = seriesLook(index);
  const colours = { borderColor: themed(colour), backgroundColor: themed(colour) };
  return { ...colours, pointStyle: shape, showLine: true, clip: false, borderWidth: 1.5 };
}

/** Outside the canvas, where many names take no height from the plot. */
function seriesLegend(names) {
  const entries = names.map((name, index) => {
    const { shape, colour } = seriesLook(index);
    const look = { "--tone": `var(--${colour})`, "aria-hidden": true };
    return el("li", el("span.swatch", look, SERIES_SIGNS[shape]), name);
  });
  return el("ul.legend", entries);
}

function causesCard(runs) {
  const byKind = Map.groupBy(failureReasons(runs), (reason) => reason.kind);
  const bars = [...byKind.values()].flatMap((reasons) => reasons.slice(0, BARS_SHOWN));
  if (bars.length < 2) return null;
  const most = Math.max(...bars.map((bar) => bar.count));
  const items = bars.map(({ kind, key, label, count }) => {
    const href = link({ view: "grid", kind: runs[0].kind, why: key });
    return el(
      `li.by-${kind}`,
      { "--share": count / most },
      el("a", { href }, label),
      el("b", number(count)),
    );
  });
  const subtitle = `Failed trials by their commonest causes and checks, over ${counted(runs.length, "run")}.`;
  return card("Why trials failed", subtitle, el("ul.bars", items));
}
