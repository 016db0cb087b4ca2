// Whether the gap between two runs is real: for every tested pair, and for a chosen one.
"use strict";

const GAPS_SHOWN = 8;
const GAP_COLUMNS = ["Difference", "95% interval", "Better on", "Worse on", "Of", "p", "Holm p"];
const VERDICT_TONES = { better: ".passed", worse: ".failed" };
const OPPOSITES = { better: "worse", worse: "better" };

function gapBetween(gaps, one, other) {
  const ids = [one.run_id, other.run_id];
  return gaps.find(({ a, b }) => ids.includes(a) && ids.includes(b));
}

/** The verdict is on the gap's first run, or on its second if `isReversed`. */
function verdictTag(gap, isReversed) {
  const verdict = (isReversed && OPPOSITES[gap.verdict]) || gap.verdict;
  return el(`span.tag${VERDICT_TONES[verdict] ?? ""}`, { title: gap.about_clusters }, verdict);
}

function gapTags(gap, isReversed) {
  return [
    verdictTag(gap, isReversed),
    gap.unplanned && [" ", el("span.tag.notice", "unplanned")],
    gap.few_repeats && [" ", el("span.tag.notice", "under 3 repeats")],
  ];
}

function gapsCard(results, runs) {
  const byId = new Map(runs.map((run) => [run.run_id, run]));
  const isApart = (gap) => byId.get(gap.a).kind !== results.leading || !byId.get(gap.a).is_whole;
  const gaps = results.gaps.toSorted((one, other) => isApart(one) - isApart(other));
  if (gaps.length === 0) return null;
  const row = (gap) => {
    const [a, b] = [byId.get(gap.a), byId.get(gap.b)];
    return el(
      "tr",
      el(
        "th",
        { scope: "row" },
        el("a", { href: comparisonLink(a, b) }, a.name, el("span.muted", " against "), b.name),
      ),
      el("td.verdict", gapTags(gap)),
      GAP_COLUMNS.map((name) => el("td.number", gap.cells[name])),
    );
  };
  const headings = ["Runs", "Verdict", ...GAP_COLUMNS.map((name) => el("th.number", name))];
  return card(
    "Is the gap real?",
    "The verdict is on the first run of each pair, over the scenarios that both answered. Follow a pair to see where they disagree.",
    el(
      "div.gaps",
      shortened(gaps, GAPS_SHOWN, (some) => listTable(headings, some.map(row))),
    ),
  );
}

function gapSummary({ experiment, gaps }, a, b) {
  const gap = gapBetween(gaps, a, b);
  if (!gap) return untested(experiment, a, b);
  const [first, second] = gap.a === a.run_id ? [a, b] : [b, a];
  const { Difference: points, "95% interval": interval, p, "Holm p": holm } = gap.cells;
  const figures = `${first.name} less ${second.name} is ${points} points (95% interval ${interval}, p ${p}, Holm p ${holm}).`;
  const text =
    gap.p === null
      ? `There is too little to test: ${interval}.`
      : [meaningOf(gap, a, b), " ", figures];
  return el("p.gap-summary", gapTags(gap, first !== a), " ", text);
}

function meaningOf(gap, a, b) {
  const verdict = gap.a === a.run_id ? gap.verdict : OPPOSITES[gap.verdict];
  if (gap.is_real)
    return `${a.name} is ${verdict} than ${b.name}. Chance does not explain this gap.`;
  if (gap.about_clusters) return gap.about_clusters;
  return gap.verdict === "tie after Holm"
    ? "Alone, this gap would look real. Among all the pairs that were tested, chance could give one like it."
    : "Chance could give a gap like this, so the two cannot be told apart.";
}

function untested(experiment, a, b) {
  if (!a.findings || !b.findings)
    return el("p.gap-summary", "There is no test, since one of these runs has no score.");
  const command = shellLine("compare", a.run_id, b.run_id, `experiment=${experiment}`);
  return el(
    "p.gap-summary",
    "The report does not test this pair. ",
    el("code", "benchlock compare"),
    " does. ",
    copyButton("Copy command", () => command),
  );
}
