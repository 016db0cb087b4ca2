// How a trial was judged, alone or beside another.
"use strict";

const LONG_ANSWER = 80;

function sign({ name, sign: text }) {
  return el(`span.sign.${name}`, { role: "img", "aria-label": name }, text);
}

function trialFigures(trial) {
  const { trace, checks, calls, latency_ms: latency } = trial;
  const turns = trace ? trace.turns.length : trial.finish_reason && 1;
  return figures([
    ["Result", [sign(trial.outcome), " ", trial.outcome.name]],
    ["Agent", trial.run.agent],
    ["Judged by", trial.judgements.length > 0 ? trial.run.judge : null],
    ["Value", trial.value % 1 ? trial.value.toFixed(3) : null],
    [
      "Checks passed",
      checks.length > 0 ? `${checks.filter((each) => each.passed).length}/${checks.length}` : null,
    ],
    ["Turns", turns],
    ["Tokens", tokensOf(trial)],
    ["Calls", calls || null],
    ["Latency", latency === null ? null : `${(latency / 1000).toFixed(2)} s`],
  ]);
}

function judgement(trial) {
  const isLost = trial.outcome.name === "lost";
  // A verdict that a judge failed to give has a cause, and the answer has no loss of its own.
  const [loss, cause] = isLost && !trial.loss ? [trial.cause] : [trial.loss, trial.cause];
  const problems = [
    [isLost ? "Lost, which is not the model's failure" : "Last fault", loss],
    ["The suite's code failed", trial.scorer_fault],
    ["Cause", cause],
  ];
  const explanation = explanationOf(trial);
  const checks = trial.checks.map((check) => checkItem(check, explanation));
  return [
    claimNotice(trial),
    trial.reuse && el("p.callout.reuse", trial.reuse),
    problems.map(([label, text]) => text && el("p.callout", el("b", label), " ", text)),
    trial.outcome.name === "pending" &&
      !cause &&
      el("p.callout", "This trial has not been answered yet."),
    failingTests(trial),
    checks.length > 0 && el("section.block", el("h4", "Checks"), el("ul.checks", checks)),
    trial.judgements.map(judgeBlock),
    explanation.tables.map(explainingTable),
  ];
}

function judgeBlock({ title, rubric, grade, reason, reference }) {
  const texts = [
    ["Rubric", rubric],
    ["Reference", reference],
    ["Reason", reason],
  ].filter(([, text]) => text);
  const rows = texts.map(([label, text]) => [el("dt", label), el("dd", el("pre", text))]);
  const item = el("li", el("div", el("b", grade)), el("dl", rows));
  return el("section.block.judge", el("h4", title), el("ul.checks", item));
}

function checkItem({ name, passed, expected, actual }, { terms, choices }) {
  const small = Object.hasOwn(terms, name) && el("small.terms", terms[name]);
  const values = [
    ["Expected", expected],
    // Its other lines say what the table of choices does.
    ["Actual", actual && choices ? actual.split("\n")[0] : actual],
  ].filter(([, value]) => value !== null);
  return el(
    "li",
    el("div", sign(OUTCOMES[passed ? "P" : "F"]), el("b", name), small),
    values.length > 0 &&
      el(
        "dl",
        values.map(([label, value]) => [el("dt", label), el("dd", el("pre", value))]),
      ),
  );
}

function readings(trial) {
  const { answer, measures, text } = trial;
  const parsed = answer?.[0] === '"' ? JSON.parse(answer) : answer;
  const repeatsReply = parsed?.length > LONG_ANSWER && parsed.trim() === text?.trim();
  const of = (kind) => measures.filter((each) => each.kind === kind);
  const verdict = ({ value }) => (value % 1 ? value.toFixed(3) : value ? "passed" : "failed");
  return [
    parsed !== null &&
      !(repeatsReply || explanationOf(trial).choices) &&
      textBlock("Parsed answer", parsed),
    fieldTable(
      "Measures",
      of("measure").map((each) => [each.name, each.value ?? "unclear"]),
    ),
    fieldTable(
      "Diagnostics, which never change the score",
      of("diagnostic").map((each) => [each.name, verdict(each)]),
    ),
    fieldTable(
      "Earlier verdicts",
      of("earlier").map((each) => [`Before amendment ${+each.name + 1}`, verdict(each)]),
    ),
  ];
}

function trialView(trial) {
  return el(
    "div.halves.uneven",
    el("div.stack.judgement", judgement(trial), scorerBlock(trial), readings(trial)),
    el("div.stack.transcript", prompts(trial), response(trial), programOutputs(trial)),
  );
}

/** `sides` are two pairs of a heading and a trial. */
function sideBySide(sides) {
  // Under many steps, the checks would be out of sight.
  const hasSteps = sides.some(([, trial]) => trial.trace?.turns.length > 1);
  const columns = sides.map(([heading, trial], index) => {
    const top = [el("h3", heading), trialFigures(trial)];
    const [work, verdict] = [response(trial, sides[1 - index][1]), judgement(trial)];
    return hasSteps
      ? el("div.side.level", el("div.stack", top, verdict), el("div.stack", work))
      : el("div.stack.side", top, work, verdict);
  });
  return el("div.halves", columns);
}

async function repeatsView(trial, against) {
  const marks = [...trial.run.marksOf(trial.scenario.id)];
  const others = [...marks.keys()].filter((repeat) => repeat !== trial.repeat);
  // Unless one is chosen, a repeat that ended otherwise is the most telling.
  const chosen = others.includes(against)
    ? against
    : (others.find((each) => marks[each] !== marks[trial.repeat]) ?? others[0]);
  const options = others.map((repeat) => [
    repeat,
    `Repeat ${repeat}: ${trial.run.outcomeAt(trial.scenario.id, repeat).name}`,
  ]);
  const choice = dropdown("Repeat to compare with", options, chosen, (repeat) =>
    adjust({ against: repeat }),
  );
  const other = await trial.run.trial(trial.scenario.id, chosen);
  return el(
    "div.stack",
    prompts(trial),
    sideBySide([
      [`Repeat ${trial.repeat}`, trial],
      [choice, other],
    ]),
  );
}

async function pairView({ run, scenario, repeat }) {
  const halves = await Promise.all(
    run.set.halvesOf(scenario.id).map((id) => run.trial(id, repeat)),
  );
  const sides = halves.map((half) => [half.scenario.id, half]);
  return el("div.stack", pairTable(...halves.map((half) => half.scenario)), sideBySide(sides));
}
