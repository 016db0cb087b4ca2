// The chart of score against cost.
"use strict";

// Costs that span more than this factor would pile up at one end of a linear axis.
const LINEAR_SPAN = 20;

// Where no call has a price, a refused call's $0 says nothing of what the run cost.
const IN_DOLLARS = {
  unit: "US dollars",
  of: ({ spend }) => spend.known_cost_usd || (spend.calls > 0 ? spend.cost_usd : null),
  text: (run) => run.cost,
  tick: (usd) => `$${usd.toLocaleString("en", { maximumSignificantDigits: 3 })}`,
};
const IN_TOKENS = {
  unit: "output tokens",
  of: ({ spend }) => spend.output_tokens,
  text: ({ spend }) => counted(spend.output_tokens, "output token"),
  tick: number,
};

// A run's spend leaves out what other runs bought for it, so it would look cheaper than it is.
const tookOthersAnswers = ({ run_id: id, spend }) =>
  spend.reused?.runs.some((source) => !source.endsWith(`:${id}`));

function costCard(all) {
  const runs = all.filter((run) => !tookOthersAnswers(run));
  // Local models are free, and tokens are then the cost that differs.
  const isPriced = runs.some((run) => run.spend.known_cost_usd > 0);
  const cost = isPriced ? IN_DOLLARS : IN_TOKENS;
  const known = runs.filter((run) => cost.of(run) !== null);
  if (known.length === 0) return null;
  const remark = (text, some) =>
    some.length > 0 ? [`${text}: ${some.map((run) => run.name).join(", ")}.`] : [];
  const remarks = [
    ...remark("Left out, as other runs paid for reused answers", all.filter(tookOthersAnswers)),
    ...remark(
      "Left out, as the cost is unknown",
      runs.filter((run) => !known.includes(run)),
    ),
    ...remark(
      "Drawn without some calls of unknown cost",
      known.filter((run) => isPriced && run.spend.cost_usd === null),
    ),
  ];
  return card(
    "Score against cost",
    ["With 95% intervals.", !isPriced && " No run has a known cost above $0, so tokens stand in."],
    chart(`Score against ${cost.unit}, for ${counted(known.length, "run")}`, () =>
      costChart(known, cost),
    ),
    seriesLegend(known.map((run) => run.name)),
    notes(remarks),
  );
}

function costChart(runs, cost) {
  const x = costAxis(runs.map(cost.of), cost);
  const datasets = runs.map((run, index) => ({
    ...seriesStyle(index),
    label: run.name,
    data: [run.score, run.low ?? run.score, run.high ?? run.score].map((y) => ({
      x: cost.of(run) || x.min,
      y,
    })),
    pointRadius: [6, 0, 0],
    pointHoverRadius: [8, 0, 0],
  }));
  const label = ({ datasetIndex }) => {
    const run = runs[datasetIndex];
    return [run.name, `${percent(run.score)} (${run.cells["95% interval"]})`, cost.text(run)];
  };
  // The other two points of a run are the ends of its interval.
  const tooltip = {
    filter: ({ dataIndex }) => dataIndex === 0,
    callbacks: { label, title: () => "" },
  };
  return {
    type: "scatter",
    data: { datasets },
    options: { scales: { x, y: scoreAxis() }, plugins: { tooltip } },
  };
}

function costAxis(costs, { unit, tick }) {
  const paid = costs.filter(Boolean);
  const [least, most] = [Math.min(...paid), Math.max(...paid)];
  const title = (scale) => ({ display: true, text: `Cost of the run, in ${unit}${scale}` });
  if (most <= least * LINEAR_SPAN)
    return { min: 0, grace: "8%", title: title(""), ticks: { callback: tick, maxTicksLimit: 6 } };
  // A log scale has no zero, so free runs get a tick of their own at its left end.
  const hasFree = paid.length < costs.length;
  const [first, last] = [Math.floor(Math.log10(least)) - hasFree, Math.ceil(Math.log10(most))];
  const powers = Array.from({ length: last - first + 1 }, (_, index) => 10 ** (first + index));
  return {
    type: "logarithmic",
    min: powers[0],
    max: powers.at(-1),
    title: title(" (log scale)"),
    afterBuildTicks: (axis) => (axis.ticks = powers.map((value) => ({ value }))),
    ticks: { callback: (value) => tick(hasFree && value === powers[0] ? 0 : value) },
  };
}
