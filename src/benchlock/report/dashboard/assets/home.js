// The list of a project's experiments.
"use strict";

function experimentCard({ experiment, url, plan, planned, unplanned }) {
  const page = `${url}?home`;
  const linkTo = (run) => `${page}#${new URLSearchParams({ view: "grid", only: run.run_id })}`;
  const facts = [
    plan && counted(plan.scenarios, "scenario"),
    counted(unplanned.runs.length, "unplanned run"),
  ];
  return card(
    [el("a", { href: page }, experiment), planState(plan)],
    facts.filter(Boolean).join(" · "),
    planned.runs.length > 0 &&
      leaderboard(
        planned,
        linkTo,
        planned.columns.filter((name) => name === "Passed"),
      ),
  );
}

function showExperiments({ experiments }) {
  const title = el("header.title", el("h1", "Experiments"));
  fill(
    document.body,
    topBar(),
    el("main", el("div.overview", title, experiments.map(experimentCard))),
  );
}

load("home").then(showExperiments).catch(showFailure);
