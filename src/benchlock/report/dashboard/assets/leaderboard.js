// A table of runs: the report's own cells, with each interval drawn beside its score.
"use strict";

const DRAWN_COLUMNS = ["Rank", "Model", "Condition", "Run", "Why", "Score", "95% interval"];

function leadingRuns({ leading }, runs) {
  return runs.filter((run) => run.kind === leading && !run.baseline);
}

function conclusions(board) {
  const paragraphs = board.conclusions.map((text) => el("p", text));
  return paragraphs.length > 0 && el("div.conclusions", paragraphs);
}

/** A pilot stands for the suite only until there is a run of the whole. */
function wholeIfAny(runs) {
  return runs.some((run) => run.is_whole) ? runs.filter((run) => run.is_whole) : runs;
}

function alarmNotes(alarms) {
  return alarms.map((text) => el("p.callout.alarm", text));
}

/** `linkTo` gives the URL that a run's name leads to. */
function leaderboard(board, rankings, linkTo, columns = board.columns) {
  const others = columns.filter((name) => !DRAWN_COLUMNS.includes(name));
  const family = (run) =>
    run?.baseline ||
    (run?.kind === "planned" ? run.condition : rankings.find((ids) => ids.includes(run?.run_id)));
  const rows = board.runs.map((run, index) =>
    el(
      family(run) === family(board.runs[index - 1]) ? "tr" : "tr.first-of-family",
      { "data-baseline": run.baseline },
      el("th", { scope: "row" }, runName(run, linkTo(run))),
      run.status === "scored" ? scoreCells(run) : noScoreCells(run),
      others.map((name) => otherCell(name, run.cells[name])),
    ),
  );
  const headings = ["Model", el("th.number", "Score"), el("th", { colspan: 2 }, "95% interval")];
  return el("div.leaderboard", table([...headings, ...others.map(otherHeading)], rows));
}

function runName(run, href) {
  return [
    run.group && el("span.rank", { title: "Rank" }, run.rank),
    el("a", { href }, run.model),
    run.baseline
      ? el("span.tag", "baseline")
      : run.condition !== "default" && el("span.tag", run.condition),
    run.tag && el("span.tag", run.tag),
    run.fell_to !== null && el("span.tag.alarm", `fell to ${percent(run.fell_to)}`),
    run.spend.reused && el("span.tag", `${number(run.spend.reused.answers)} reused`),
    run.is_whole && !run.is_comparable && el("span.tag.notice", "not comparable"),
    run.cells.Why && el("small", run.cells.Why),
  ];
}

function scoreCells(run) {
  const isAmended = run.findings.earlier.length > 0;
  const [score] = run.cells.Score.split(" ");
  const range = {
    "--score": run.score,
    "--low": run.low ?? run.score,
    "--high": run.high ?? run.score,
  };
  return [
    el(
      "td.number.score",
      run.judge && el("span.tag.notice", run.model === run.against ? "reference" : "judged"),
      isAmended && el("span.tag.notice", "amended"),
      " ",
      score,
    ),
    el("td.range", el("div.whisker", { ...range, "aria-hidden": true })),
    el("td.bounds", run.cells["95% interval"]),
  ];
}

function noScoreCells(run) {
  return [
    el("td.number", el(run.status === "error" ? "span.tag.alarm" : "span.tag", run.cells.Score)),
    el("td.cause", { colspan: 2 }, run.causes ?? run.cause ?? `${counted(run.pending, "trial")} pending`),
  ];
}

function otherHeading(name) {
  const [, reading, kind] = name.match(/^(.*) \((.*diagnostic)\)$/s) ?? [];
  return kind ? el("th.number.diagnostic", el("small", kind), " ", reading) : el("th.number", name);
}

/** On a phone the headings are hidden, and each cell shows its own. */
function otherCell(name, text) {
  const content =
    name === "Group" ? [...(text ?? "")].map((each) => el("span.letter", each)) : text;
  const selector = name.endsWith("diagnostic)") ? "td.number.diagnostic" : "td.number";
  return el(selector, { "data-heading": name }, text ? content : null);
}

/** A battery's table, with each score shaded and its letters set apart. */
function suitesCard({ title, columns, cells, notes: lines }) {
  const cell = (text) => {
    const [, score, letters, marks] = text.match(/^([\d.]+)%( \w+)?( \(.*)?$/) ?? [];
    if (!score) return el("td.number", text || null);
    const small = el("small", letters, marks);
    return el("td.number", el("span.shaded", { "--score": score / 100 }, `${score}%`, small));
  };
  const rows = cells.map(([name, ...rest]) =>
    el("tr", el("th", { scope: "row" }, name), rest.map(cell)),
  );
  const headings = columns.map((name, index) => el(index > 0 ? "th.number" : "th", name));
  return card(title, null, listTable(headings, rows), notes(lines));
}

function planState(plan) {
  if (!plan) return el("span.tag", "nothing frozen");
  return [
    el(plan.state === "draft" ? "span.tag.notice" : "span.tag.accent", plan.state),
    plan.amendments.length > 0 &&
      el("span.tag.notice", counted(plan.amendments.length, "amendment")),
  ];
}
