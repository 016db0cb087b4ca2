// The command that reruns a trial, and the SQL that finds it.
"use strict";

const shellWord = (text) =>
  /^[\w=./:@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
const sqlText = (text) => `'${text.replaceAll("'", "''")}'`;

/** The command, or null where there can be none, and what it does. */
function rerun(experiment, { run, scenario }) {
  if (run.purpose === "import")
    return [null, "These outputs were imported, so Benchlock cannot ask for them again."];
  if (scenario.id.includes(","))
    return [null, "--filter cannot name a scenario whose id has a comma."];
  const command = (verb, ...options) =>
    ["benchlock", verb, `experiment=${experiment}`, `--filter=${scenario.id}`, ...options]
      .map(shellWord)
      .join(" ");
  if (run.baseline)
    return [command("check"), "Plays the baselines on this scenario. It calls no model."];
  const kind = { dev: "--dev", draft: "--draft" }[run.purpose] ?? "--again=debugging";
  return [
    command("run", `--models=${run.model}`, kind),
    "Asks this model again, under each condition and repeat, as a new unplanned run. It needs an allowance.",
  ];
}

function trialQuery(view, experiment, { run, scenario, repeat }) {
  const keys = { experiment, run_id: run.run_id, scenario_id: scenario.id };
  const tests = Object.entries(keys).map(([name, value]) => `${name} = ${sqlText(value)}`);
  return `SELECT * FROM ${view}\nWHERE ${[...tests, `repeat = ${repeat}`].join("\n  AND ")}`;
}

function commandsView(experiment, trial) {
  const offer = (title, label, text, note) =>
    el(
      "section.block.offer",
      el("h4", title, text && copyButton(label, () => text)),
      text && el("pre", text),
      el("p.muted", note),
    );
  const sqlNote = [
    "For ",
    el("code", "benchlock sql"),
    ". The same keys find its exact requests and responses in ",
    el("code", "calls"),
    ".",
  ];
  return el(
    "div.stack",
    offer("Run it again", "Copy command", ...rerun(experiment, trial)),
    offer("Find it with SQL", "Copy SQL", trialQuery("trials", experiment, trial), sqlNote),
  );
}
