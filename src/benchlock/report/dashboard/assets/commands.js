// The command that reruns a trial, and the SQL that finds it.
"use strict";

const sqlText = (text) => `'${text.replaceAll("'", "''")}'`;

/** Double quotes, where they are safe, keep SQL's own quotes readable. */
function shellWord(text) {
  if (/^[\w=./:@+-]+$/.test(text)) return text;
  if (text.includes("'") && !/["$`\\!]/.test(text)) return `"${text}"`;
  return `'${text.replaceAll("'", "'\\''")}'`;
}

const shellLine = (...words) => ["benchlock", ...words].map(shellWord).join(" ");

/** The command, or null where there can be none, and what it does. */
function rerun(experiment, { run, scenario }) {
  if (run.purpose === "import")
    return [null, "These outputs were imported, so Benchlock cannot ask for them again."];
  if (run.overrides === null)
    return [
      null,
      "An override gave this run other scenarios, another address or another model to use, and the record does not say which override.",
    ];
  const filter = `--filter=${scenario.id.replaceAll(",", "\\,")}`;
  const command = (verb, ...options) =>
    shellLine(verb, `experiment=${experiment}`, ...run.overrides, filter, ...options);
  if (run.baseline)
    return [command("check"), "Plays the baselines on this scenario. It calls no model."];
  const kind = { dev: "--dev", draft: "--draft" }[run.purpose] ?? "--again=debugging";
  return [
    command("run", `--models=${run.model}`, kind),
    "Asks this model again with this run's settings, under each condition and repeat, as a new unplanned run. It needs an allowance.",
  ];
}

function trialQuery(view, experiment, { run, scenario, repeat }) {
  const keys = { experiment, run_id: run.run_id, scenario_id: scenario.id };
  const tests = Object.entries(keys).map(([name, value]) => `${name} = ${sqlText(value)}`);
  return `SELECT * FROM ${view} WHERE ${[...tests, `repeat = ${repeat}`].join(" AND ")}`;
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
    "The same keys find its exact requests and responses in ",
    el("code", "calls"),
    ".",
  ];
  return el(
    "div.stack",
    offer("Run it again", "Copy command", ...rerun(experiment, trial)),
    offer(
      "Find it with SQL",
      "Copy SQL",
      shellLine("sql", trialQuery("trials", experiment, trial)),
      sqlNote,
    ),
  );
}
