// The first view: the plan, the leaderboards and what explains them.
"use strict";

const FLAKY_SHOWN = 12;
const ROWS_SHOWN = 24;
const LONG_CELL = 20;
const ABOUT_BOARDS = {
  planned: "The first run of each model and condition in the frozen plan.",
  unplanned: "Kept and counted. They never replace a planned run.",
};

class Overview {
  title = "Overview";
  element = el("div.overview");

  constructor(results, runs) {
    Object.assign(this, { results, runs });
  }

  show() {
    return (this.drawn ??= this.draw());
  }

  async draw() {
    const set = this.runs[0]?.set;
    fill(this.element, overview(this.results, this.runs, await set?.scenario(set.ids[0])));
    cutLongTexts(this.element);
  }
}

function overview(results, runs, example) {
  const shown = wholeIfAny(leadingRuns(results, runs));
  const history = historyCard(results, runs);
  const hasAlarm = results.alarms.length > 0;
  // An unplanned curve leads only where there is no planned one.
  const ahead = results.curves.filter((curve) => curve.kind === results.curves[0].kind);
  const behind = results.curves.slice(ahead.length);
  const scored = shown.filter((run) => run.findings);
  return [
    planHeader(results),
    quickStats(results, shown),
    curveCards(ahead, runs),
    boardCard(results, results.leading),
    hasAlarm && history,
    results.beside_scores.map((section) => sectionCard(section, runs)),
    example && askedCard(results, example, runs),
    gapsCard(results, runs),
    amendmentsCard(results, runs),
    el("div.columns", costCard(scored), causesCard(scored)),
    slicesCard(scored),
    flakyCard(scored),
    boardCard(results, results.leading === "planned" ? "unplanned" : "planned"),
    curveCards(behind, runs),
    !hasAlarm && history,
    glossaryCard(results, runs),
    results.sections.map((section) => sectionCard(section, runs)),
  ];
}

function planHeader({ experiment, plan, alarms, caveats, reuse, before_freeze: beforeFreeze }) {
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
        plan.state !== "draft" && el("span", capital(beforeFreeze)),
      ),
    alarmNotes(alarms),
    caveats.filter((caveat) => !reuse.includes(caveat)).map((caveat) => el("p.callout", caveat)),
    reuse.length > 0 &&
      el(
        "details.callout",
        el("summary", `${counted(reuse.length, "run")} reused answers that were bought earlier.`),
        notes(reuse),
      ),
  );
}

function quickStats(results, runs) {
  const total = (count) => number(runs.reduce((sum, run) => sum + count(run), 0));
  const repeated = runs.filter((run) => run.findings?.reliability);
  const flaky = new Set(repeated.flatMap((run) => Object.keys(run.findings.reliability.flaky)));
  const { calls } = results.spend.total;
  const [known, unknown] = results.cost.split(" and ");
  const kind = capital(results.leading);
  return el(
    "div.card.stats",
    figures([
      [results.plan?.subset ? "Scenarios tried" : "Scenarios", number(results.plan?.scenarios)],
      [`${kind} runs`, runs.length],
      [`${kind} trials`, total((run) => run.trials)],
      ["Lost", total((run) => run.lost)],
      ["Flaky scenarios", repeated.length > 0 ? number(flaky.size) : null],
      ["Calls in all", calls > 0 ? number(calls) : null],
      ["Cost in all", calls > 0 ? [known, " ", unknown && el("small", `and ${unknown}`)] : null],
    ]),
  );
}

function boardCard(results, kind) {
  const board = results[kind];
  const rows = leaderboard(board, results.rankings, gridLink);
  const content = [conclusions(board), rows, notes(board.notes)];
  return [
    board.runs.length > 0 && card(`${capital(kind)} runs`, ABOUT_BOARDS[kind], content),
    kind in results.suites && suitesCard(results.suites[kind]),
  ];
}

function flakyCard(runs) {
  const rows = runs.flatMap((run) => {
    const flaky = Object.entries(run.findings.reliability?.flaky ?? {});
    const links = flaky
      .slice(0, FLAKY_SHOWN)
      .map(([id, { count, of }]) =>
        trialLink(run, id, null, id, " ", el("small", `${count}/${of}`)),
      );
    const href = gridLink(run, { show: "flaky" });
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
function sectionCard({ title, columns, cells, notes: lines }, runs) {
  const isNumeric = columns.map((_, index) =>
    cells.every((row) => /^([-+$]?[\d.,/%e-]+( to \S+)?)?$/.test(row[index])),
  );
  const cell = (tag) => (text, index) => {
    const kind = index > 0 && isNumeric[index] ? ".number" : text.length > LONG_CELL ? ".long" : "";
    return el(tag + kind, text);
  };
  const row = (texts) => {
    const drawn = texts.map(cell("td"));
    const place = columns.indexOf("Scenario");
    const run = place > 0 && runs.find((each) => each.name === texts[0]);
    if (run) {
      const [, id, repeat = 0] = texts[place].match(/^(.*?)(?: \(repeat (\d+)\))?$/s);
      fill(drawn[place], trialLink(run, id, repeat, texts[place]));
    }
    return el("tr", drawn);
  };
  const draw = (some) => listTable(columns.map(cell("th")), some.map(row));
  return card(title, null, shortened(cells, ROWS_SHOWN, draw), notes(lines));
}
