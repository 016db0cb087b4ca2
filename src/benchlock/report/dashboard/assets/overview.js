// The first view: the plan, the leaderboards and what explains them.
"use strict";

const FLAKY_SHOWN = 12;

function overview(results) {
  const { planned, unplanned } = results;
  const contestants = (board) => board.runs.filter((run) => !run.baseline);
  // Unplanned runs never pool with planned ones. They are explained only when there is nothing else.
  const shown = contestants(planned.runs.length > 0 ? planned : unplanned);
  const scored = shown.filter((run) => run.findings);
  const explanation = [
    el("div.columns", costCard(scored), causesCard(scored)),
    slicesCard(scored),
    flakyCard(scored),
  ];
  const apart = boardCard(
    "Unplanned runs",
    "Kept and counted. They never replace a planned run.",
    unplanned,
  );
  return el(
    "div.overview",
    planHeader(results),
    quickStats(results, shown),
    boardCard(
      "Planned runs",
      "The first run of each model and condition in the frozen plan.",
      planned,
    ),
    amendmentsCard(results.plan, [...planned.runs, ...unplanned.runs]),
    planned.runs.length > 0 ? [explanation, apart] : [apart, explanation],
    results.sections.map(sectionCard),
  );
}

function planHeader({ experiment, plan, caveats }) {
  const hash = (name, value) =>
    el("span", `${name} `, el("code", { title: value }, value.slice(0, 12)));
  return el(
    "header.title",
    el("div", el("h1", experiment), planState(plan)),
    plan &&
      el(
        "p.facts",
        hash("Plan", plan.hash),
        hash("Requests", plan.request_hash),
        hash("Scoring", plan.scoring_hash),
        plan.state !== "draft" &&
          el("span", `Run ${counted(plan.runs_before_freeze, "time")} before the freeze`),
      ),
    caveats.map((caveat) => el("p.callout", caveat)),
  );
}

function quickStats(results, runs) {
  const total = (count) => number(runs.reduce((sum, run) => sum + count(run), 0));
  const repeated = runs.filter((run) => run.findings?.reliability);
  const flaky = new Set(repeated.flatMap((run) => Object.keys(run.findings.reliability.flaky)));
  const [known, unknown] = results.cost.split(" and ");
  const kind = results.planned.runs.length > 0 ? "Planned" : "Unplanned";
  return el(
    "div.card.stats",
    figures([
      ["Scenarios", number(results.plan?.scenarios)],
      [`${kind} runs`, runs.length],
      [`${kind} trials`, total((run) => run.trials)],
      ["Lost", total((run) => run.lost)],
      ["Flaky scenarios", repeated.length > 0 ? number(flaky.size) : null],
      ["Calls in all", number(results.spend.total.calls)],
      ["Cost in all", [known, " ", unknown && el("small", `and ${unknown}`)]],
    ]),
  );
}

function boardCard(title, subtitle, board) {
  const linkTo = (run) => link({ view: "grid", kind: run.kind, only: run.run_id });
  return (
    board.runs.length > 0 && card(title, subtitle, leaderboard(board, linkTo), notes(board.notes))
  );
}

function flakyCard(runs) {
  const rows = runs.flatMap((run) => {
    const flaky = Object.entries(run.findings.reliability?.flaky ?? {});
    const links = flaky
      .slice(0, FLAKY_SHOWN)
      .map(([id, { count, of }]) =>
        el("a", { href: trialLink(run, id) }, id, " ", el("small", `${count}/${of}`)),
      );
    const href = link({ view: "grid", kind: run.kind, only: run.run_id, show: "flaky" });
    const all = el("td", el("a", { href }, counted(flaky.length, "scenario")));
    return flaky.length > 0
      ? el("tr", el("th", { scope: "row" }, run.name), all, el("td.links", links))
      : [];
  });
  const subtitle = "Passed in some repeats and failed in others.";
  return (
    rows.length > 0 &&
    card("Flaky scenarios", subtitle, table(["Run", "Flaky", "Repeats passed"], rows))
  );
}

/** A table of the report, as it stands there. */
function sectionCard({ title, columns, cells, notes: lines }) {
  const isNumeric = columns.map((_, index) =>
    cells.every((row) => /^([-+$]?[\d.,/%e-]+( to \S+)?)?$/.test(row[index])),
  );
  const cell = (tag) => (text, index) =>
    el(index > 0 && isNumeric[index] ? `${tag}.number` : tag, text);
  const rows = cells.map((row) => el("tr", row.map(cell("td"))));
  return card(title, null, table(columns.map(cell("th")), rows), notes(lines));
}
