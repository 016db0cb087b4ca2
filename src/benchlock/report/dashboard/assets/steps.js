// The outline of a trial with several steps: its turns, their commands, and calls to other models.
"use strict";

/** With more steps and commands than this, output starts folded. */
const SHORT_OUTLINE = 6;

/** The turns of the model under test, and among them the calls to the models that it uses. */
function stepsOf({ turns, observed }) {
  // The record does not place these among the turns, but they precede a trial's only reply.
  const unplaced = (observed?.used_calls ?? []).map((call) => [
    turns.length > 1 ? turns.length : 0,
    call,
  ]);
  const calls = [...(observed?.calls_between ?? []), ...unplaced].map(([after, call], index) => ({
    ...call,
    after,
    title: `Call ${index + 1}`,
    text: call.said,
    commands: [],
    isAnswer: true,
  }));
  const callsAfter = Map.groupBy(calls, (call) => call.after);
  const steps = turns.flatMap((turn, index) => {
    const next = turns[index + 1];
    const step = { ...turn, title: `Turn ${index + 1}`, isAnswer: !next || Boolean(next.asked) };
    return [step, ...(callsAfter.get(index + 1) ?? [])];
  });
  return [...(callsAfter.get(0) ?? []), ...steps];
}

/** For a lost or pending trial, which has calls and no turns or ending. */
const traceOf = (calls) => ({ turns: [], observed: { used_calls: calls } });

const commandsIn = (steps) => steps.flatMap((step) => step.commands);
const typed = (command) => command.command ?? command.arguments ?? "";
const spelt = (command) => [command.tool, typed(command)].filter(Boolean).join(" ");

/** By stream, what a command or another tool gave back. */
function outputsOf(command) {
  const names = ["error", "stdout", "stderr", "output"].filter((name) => command[name]);
  return new Map(names.map((name) => [name, valueText(command[name])]));
}

/**
 * What was done, in order, as pairs of a step or a command and what to compare it by.
 * An agent's words between commands differ nearly always, and explain little.
 */
function movesOf(steps) {
  return steps.flatMap((step) => [
    ...(step.isAnswer ? [[step, [step.model, step.text, step.tool_calls?.map(callText)]]] : []),
    ...step.commands.map((each) => [each, [spelt(each), each.exit_code, [...outputsOf(each)]]]),
  ]);
}

/** The first step or command that the other trial does not share, or "end" if that one goes on. */
function partingOf(steps, others) {
  const [own, theirs] = [steps, others].map(movesOf);
  const differs = ([, move], index) => JSON.stringify(move) !== JSON.stringify(theirs[index]?.[1]);
  return own.find(differs)?.[0] ?? (theirs.length > own.length ? "end" : null);
}

/** For each command, its `twin` in the other trial, or a `remark` that it has none. */
function twinsOf(steps, others) {
  const [own, theirs] = [steps, others].map(commandsIn);
  const [unpaired, ownTexts] = [Map.groupBy(theirs, spelt), new Set(own.map(spelt))];
  const match = (command, place) => {
    const alike = unpaired.get(spelt(command));
    if (alike?.length > 0) return { twin: alike.shift() };
    if (alike) return { remark: "only here again" };
    // What the other ran in its place may differ by a word, which is then worth marking.
    const instead = theirs[place] && !ownTexts.has(spelt(theirs[place])) ? theirs[place] : null;
    return { twin: instead, remark: "only here" };
  };
  return new Map(own.map((command, place) => [command, match(command, place)]));
}

/** Given another trial, it marks where the two part and what only this one ran. */
function outline({ trace, run }, other) {
  const [steps, others] = [stepsOf(trace), other?.trace && stepsOf(other.trace)];
  const view = {
    isLong: steps.length + commandsIn(steps).length > SHORT_OUTLINE,
    testedModel: steps.some((step) => step.model) && run.model,
    parting: others && Math.max(steps.length, others.length) > 1 && partingOf(steps, others),
    twins: others ? twinsOf(steps, others) : new Map(),
    otherSteps: new Map((others || []).map((step) => [step.title, step])),
  };
  const end =
    trace.ending &&
    el(
      "li.end",
      el("h4", `Ended: ${trace.ending.replaceAll("_", " ")}`),
      view.parting === "end" && partingLine(),
    );
  const items = steps.map((step, index) => stepItem(step, steps[index - 1], view));
  return el(view.isLong ? "ol.trace.long" : "ol.trace", items, end);
}

function partingLine() {
  return el("p.parting", "They part here");
}

function stepItem(step, previous, view) {
  const [theirs, model] = [view.otherSteps.get(step.title), step.model ?? view.testedModel];
  const remarks = [
    step.model && step.asked === null && "embeddings",
    step.output_tokens != null && tokensOf(step),
    step.finish === "length" && "cut off",
    step.is_reused && "reused",
  ];
  const figures = remarks.filter(Boolean).join(", ");
  // A simulated user's line is the next turn's question, and is shown once.
  const isEcho = step.asked === previous?.text && Boolean(step.model || previous?.model);
  const asked = step.model
    ? folded("Asked", step.asked ?? "")
    : el("ol.messages", message({ role: "user", content: step.asked }));
  const content = [
    view.parting === step && partingLine(),
    model && el("p.speaker", el("b.searched", model), " ", el("small", figures)),
    step.asked && !isEcho && asked,
    step.reasoning && folded("Reasoning", step.reasoning),
    step.text && el(step.isAnswer ? "pre.said" : "pre.said.aside", marked(step.text, theirs?.text)),
    step.failure && el("p.callout", el("b", "Failed"), " ", step.failure),
    step.commands.map((each) => [view.parting === each && partingLine(), commandItem(each, view)]),
    step.tool_calls?.map((call, place) => toolCall(call, theirs?.tool_calls?.[place])),
  ];
  return el(
    step.model ? "li.used" : "li",
    el("h4", { title: figures || null }, step.title),
    el("div", content, !model && !view.isLong && figures && el("small", figures)),
  );
}

/** One line, which unfolds into the whole command and its output. */
function commandItem(command, { twins, isLong }) {
  const { twin, remark } = twins.get(command) ?? {};
  const problem = command.error ? "not run" : command.timed_out && "timed out";
  const hasFailed = Boolean(problem || command.exit_code);
  const textsOf = (each) => new Map([...(each.tool ? argumentsOf(each) : []), ...outputsOf(each)]);
  const [texts, theirs] = [textsOf(command), twin ? textsOf(twin) : new Map()];
  const status = problem || (!command.tool && `exit ${command.exit_code ?? "unknown"}`);
  const heading = (each) => each && (each.tool ?? typed(each));
  const summary = el(
    /^.{0,200}$/.test(heading(command)) ? "summary.brief" : "summary",
    el("pre", marked(heading(command), heading(twin))),
    command.tool && el("small.gist", [...texts.values()].join(" · ").slice(0, 200)),
    remark && el("span.tag.notice.one-sided", remark),
    status && el(hasFailed ? "span.tag.alarm" : "span.tag", status),
    hasFailed && el("small.gist.last-words", lastLine([...texts.values()].at(-1) ?? "")),
  );
  const blocks = [...texts].map(([name, text]) =>
    el("div.output", el("small", name), el("pre", marked(text, theirs.get(name)))),
  );
  const note = command.truncated ? "The output was cut short." : !texts.size && "No output.";
  return el(
    `details.command${command.tool ? ".call" : ""}${hasFailed ? ".went-wrong" : ""}`,
    { open: isLong ? null : "" },
    summary,
    blocks,
    note && el("div.output", el("small", note)),
  );
}

function lastLine(text) {
  return text.trimEnd().split("\n").at(-1).slice(0, 200);
}

/** Those of a tool that is no shell, each with no escapes. */
function argumentsOf({ arguments: written }) {
  let value = written;
  try {
    value = parseExactly(written);
  } catch {
    // Some tools take plain text, such as a patch.
  }
  const isObject = value && Object.getPrototypeOf(value) === Object.prototype;
  const fields = isObject ? Object.entries(value) : [["input", written]];
  // An argument may itself be named "output".
  return fields.map(([name, field]) => [`${name}:`, valueText(field)]);
}

function claimOf({ measures }) {
  return measures.find((each) => each.kind === "measure" && each.name === "false_success")?.value;
}

/** For under the verdict of an agent that failed. */
function claimNotice(trial) {
  const claim = claimOf(trial);
  if (claim === null)
    return el(
      "p.muted",
      "It is unclear whether the closing message claims that the task was done.",
    );
  const words = "The closing message claims that the task was done.";
  return claim === 1 && el("p.callout.false-claim", el("b", "False success"), " ", words);
}
