// The list of a project's experiments, under a table of every model in each.
"use strict";

const HOME_COLUMNS = ["Passed", "Group", "Lost", "Bounds", "Cut off"];

const pageOf = ({ url }) => `${url}?home`;

function experimentCard(experiment) {
  const { plan, unplanned, rankings, leading } = experiment;
  const board = experiment[leading];
  const facts = [
    experiment.size,
    unplanned.runs.length > 0 && counted(unplanned.runs.length, "unplanned run"),
    board === unplanned && "no planned run of a model, so these are unplanned",
  ];
  const columns = board.columns.filter((name) => HOME_COLUMNS.includes(name));
  return card(
    [el("a", { href: pageOf(experiment) }, experiment.experiment), planState(plan)],
    facts.filter(Boolean).join(" · "),
    conclusions(board),
    board.runs.length > 0 &&
      leaderboard(board, rankings, (run) => pageOf(experiment) + gridLink(run), columns),
  );
}

function modelsCard(experiments) {
  const columns = experiments.map((experiment) => {
    const runs = wholeIfAny(leadingRuns(experiment, experiment[experiment.leading].runs));
    return { experiment, runs, standing: standings(experiment) };
  });
  const models = [...new Set(columns.flatMap(({ runs }) => runs.map((run) => run.model)))];
  const rows = models.sort(naturally).map((model) =>
    el(
      "tr",
      el("th", { scope: "row" }, model),
      columns.map((each) => modelCell(each, model)),
    ),
  );
  const headings = experiments.map((each) => el("th.run", el("span", each.experiment)));
  return (
    rows.length > 0 &&
    card(
      "Models by experiments",
      "Scores compare down a column, and not along a row. “Tied” runs cannot be told apart from the top score. One that is “not comparable” had other scenarios, labels or rules.",
      el("div.heat.models", table(["Model", ...headings], rows)),
    )
  );
}

/** By run, a word for those that no test puts below the top of their ranking. */
function standings({ rankings, gaps }) {
  const words = rankings.flatMap(([top, ...others]) => {
    const tested = gaps.filter(({ a, b, p }) => a === top && others.includes(b) && p !== null);
    const tied = tested.filter((gap) => !gap.is_real).map((gap) => gap.b);
    if (tied.length > 0) return [top, ...tied].map((id) => [id, "tied"]);
    return tested.length > 0 ? [[top, "best"]] : [];
  });
  return new Map(words);
}

/** For each condition, the model's latest run. */
function modelCell({ experiment, runs, standing }, model) {
  const own = runs.filter((run) => run.model === model).sort((a, b) => a.order - b.order);
  const latest = new Map(own.map((run) => [run.condition, run]));
  const links = [...latest.values()].map((run) => {
    const remarks = [
      run.condition !== "default" && run.condition,
      run.judge && "judged",
      run.findings?.earlier.length > 0 && "amended",
      !run.is_whole && run.tag,
      run.is_comparable ? standing.get(run.run_id) : "not comparable",
      run.lost > 0 && `${number(run.lost)} lost`,
      run.findings?.cut_off > 0 && `${number(run.findings.cut_off)} cut off`,
      run.why_unplanned,
    ];
    const shade = run.is_whole && run.is_comparable ? (run.score ?? 0) : 0;
    const attributes = { href: pageOf(experiment) + gridLink(run), "--score": shade };
    const score = run.status === "scored" ? percent(run.score) : run.cells.Score;
    const fall = run.fell_to !== null && el("small.fall", `fell to ${percent(run.fell_to)}`);
    const small = el("small", remarks.filter(Boolean).join(" · "));
    return el("a", attributes, score, " ", small, fall && [" ", fall]);
  });
  return el("td", links.length > 0 ? links : el("div.absent", { title: "Not run" }, "–"));
}

function showExperiments({ experiments }) {
  watchForChanges("home");
  const alarms = experiments.flatMap((each) =>
    each.alarms.map((text) => [el("a", { href: pageOf(each) }, each.experiment), ": ", text]),
  );
  const title = el("header.title", el("h1", "Experiments"), alarmNotes(alarms));
  const cards = [modelsCard(experiments), experiments.map(experimentCard)];
  fill(document.body, topBar(), el("main", el("div.overview", title, cards)));
}

load("home").then(showExperiments).catch(showFailure);
