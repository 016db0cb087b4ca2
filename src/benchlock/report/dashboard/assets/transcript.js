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
  if (trial.trace) return [outline(trial, other), observations(trial.trace.observed ?? {})];
  const ending = trial.finish_reason && el("span.tag", `finish: ${trial.finish_reason}`);
  const text = trial.text
    ? marked(trial.text, other?.text)
    : el("i.muted", trial.text === null ? "There is no reply text." : "The reply is empty.");
  const calls = trial.tool_calls.map((call, place) => toolCall(call, other?.tool_calls[place]));
  return [
    trial.calls_so_far.length > 0 && outline({ trace: traceOf(trial.calls_so_far), run: trial.run }),
    (trial.text || calls.length === 0) && el("div.reply", textBlock("Raw reply", text, ending)),
    calls,
  ];
}

const callText = (call) => `${call.name}(${call.arguments})`;

/** One that was recorded and never run. */
function toolCall(call, other) {
  const words = el("pre", marked(callText(call), other && callText(other)));
  return el("div.command.call", el("header", words, el("span.tag", "tool call")));
}

function tokensOf({ input_tokens: sent, output_tokens: received }) {
  return sent == null && received == null
    ? null
    : `${number(sent) ?? "?"} in, ${number(received) ?? "?"} out`;
}
