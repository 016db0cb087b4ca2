// What was said in a trial: the prompt, then the raw reply or an agent's trace.
"use strict";

function prompts(trial) {
  return [
    trial.system && folded("System", trial.system),
    textBlock("Prompt", trial.scenario.prompt),
  ];
}

function folded(label, text) {
  return el(
    "details.block",
    el("summary", el("b", label), el("span", text.slice(0, 200))),
    el("pre", text),
  );
}

function replies(trial) {
  if (trial.trace) return traceSteps(trial.trace);
  const ending = trial.finish_reason && el("span.tag", `finish: ${trial.finish_reason}`);
  const text =
    trial.text ||
    el("i.muted", trial.text === null ? "There is no reply text." : "The reply is empty.");
  return el("div.reply", textBlock("Raw reply", text, ending));
}

function traceSteps({ turns, ending, observed }) {
  const steps = turns.map((turn, index) =>
    el(
      "li",
      el("h4", `Turn ${index + 1}`, turn.output_tokens != null && el("small", tokensOf(turn))),
      turn.reasoning && folded("Reasoning", turn.reasoning),
      turn.text && el("pre.said", turn.text),
      turn.commands.map(commandStep),
    ),
  );
  return [
    el("ol.trace", steps, el("li", el("h4", `Ended: ${ending.replaceAll("_", " ")}`))),
    Object.keys(observed ?? {}).length > 0 &&
      folded("Observed afterwards", JSON.stringify(observed, null, 2)),
  ];
}

function commandStep(step) {
  const problem = step.error ? "not run" : step.timed_out && "timed out";
  const status = el(
    problem || step.exit_code ? "span.tag.alarm" : "span.tag",
    problem || `exit ${step.exit_code ?? "unknown"}`,
  );
  const output = (name) => step[name] && el("div.output", el("small", name), el("pre", step[name]));
  return el(
    "div.command",
    el("header", el("pre", step.command ?? step.arguments), status),
    ["error", "stdout", "stderr"].map(output),
    step.truncated && el("div.output", el("small", "The output was cut short.")),
  );
}

function tokensOf({ input_tokens: sent, output_tokens: received }) {
  return sent == null && received == null
    ? null
    : `${number(sent) ?? "?"} in, ${number(received) ?? "?"} out`;
}
