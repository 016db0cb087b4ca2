// What was said in a trial: the raw reply, or the turns of a conversation or an agent.
"use strict";

/** Unless there is other `content`, the whole text is what unfolds. */
function folded(label, text, content = el("pre", text)) {
  return el(
    "details.block",
    el("summary", el("b", label), el("span", text.slice(0, 200))),
    content,
  );
}

/** Given another trial, it marks where this one differs. */
function replies(trial, other) {
  if (trial.trace) return traceSteps(trial.trace, other?.trace);
  const ending = trial.finish_reason && el("span.tag", `finish: ${trial.finish_reason}`);
  const text = trial.text
    ? marked(trial.text, other?.text)
    : el("i.muted", trial.text === null ? "There is no reply text." : "The reply is empty.");
  const calls = trial.tool_calls.map((call, place) => toolCall(call, other?.tool_calls[place]));
  return [
    (trial.text || calls.length === 0) && el("div.reply", textBlock("Raw reply", text, ending)),
    calls,
  ];
}

/** One that was recorded and never run. */
function toolCall(call, other) {
  const spelt = (each) => each && `${each.name}(${each.arguments})`;
  const words = el("pre", marked(spelt(call), spelt(other)));
  return el("div.command.call", el("header", words, el("span.tag", "tool call")));
}

function traceSteps({ turns, ending, observed }, other) {
  const { calls_between: used = [], ...found } = observed ?? {};
  const usedAfter = (count) =>
    used.flatMap(([after, call], index) => (after === count ? usedCall(call, index) : []));
  const whose = used.length > 0 ? ", by the model under test" : "";
  const steps = turns.flatMap((turn, index) => {
    const theirs = other?.turns[index];
    const tokens = turn.output_tokens != null && el("small", tokensOf(turn));
    const step = el(
      "li",
      el("h4", `Turn ${index + 1}${whose}`, tokens),
      turn.asked && el("ol.messages", message({ role: "user", content: turn.asked })),
      turn.reasoning && folded("Reasoning", turn.reasoning),
      turn.text && el("pre.said", marked(turn.text, theirs?.text)),
      turn.commands.map((step, place) => commandStep(step, theirs?.commands[place])),
      turn.tool_calls?.map((call, place) => toolCall(call, theirs?.tool_calls?.[place])),
    );
    return [step, ...usedAfter(index + 1)];
  });
  const end = el("li", el("h4", `Ended: ${ending.replaceAll("_", " ")}`));
  return [el("ol.trace", usedAfter(0), steps, end), observations(found)];
}

function commandStep(step, other) {
  if (step.tool) return toolStep(step, other);
  const problem = step.error ? "not run" : step.timed_out && "timed out";
  const status = el(
    problem || step.exit_code ? "span.tag.alarm" : "span.tag",
    problem || `exit ${step.exit_code ?? "unknown"}`,
  );
  const typed = (each) => each?.command ?? each?.arguments;
  const output = (name) => step[name] && labelled(name, step[name], other?.[name]);
  return el(
    "div.command",
    el("header", el("pre", marked(typed(step) ?? "", typed(other))), status),
    ["error", "stdout", "stderr"].map(output),
    step.truncated && el("div.output", el("small", "The output was cut short.")),
  );
}

/** An outside agent's use of a tool that is no shell. Each argument shows with no escapes. */
function toolStep(step, other) {
  const theirs = other?.tool ? argumentsOf(other) : new Map();
  return el(
    "div.command.call",
    el("header", el("pre", marked(step.tool, other?.tool))),
    [...argumentsOf(step)].map(([name, text]) => labelled(name, text, theirs.get(name))),
    step.output && labelled("output", step.output, other?.output),
  );
}

function argumentsOf({ arguments: written }) {
  let value = written;
  try {
    value = parseExactly(written);
  } catch {
    // Some tools take plain text, such as a patch.
  }
  const isObject = value && Object.getPrototypeOf(value) === Object.prototype;
  const fields = isObject ? Object.entries(value) : [["input", written]];
  return new Map(fields.map(([name, field]) => [name, valueText(field)]));
}

function labelled(name, text, other) {
  return el("div.output", el("small", name), el("pre", marked(text, other)));
}

function tokensOf({ input_tokens: sent, output_tokens: received }) {
  return sent == null && received == null
    ? null
    : `${number(sent) ?? "?"} in, ${number(received) ?? "?"} out`;
}
