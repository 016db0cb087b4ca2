// All that a scenario sends: tools, solved examples, earlier messages, images and the prompt.
"use strict";

const ROLES = { user: "User", assistant: "Assistant", system: "System", tool: "Tool result" };

/** All that a trial's model was given. An imported trial has what its own tool sent. */
function sentIn(trial) {
  const { system, prompt = trial.scenario.prompt } = trial.trace?.observed?.opening ?? trial;
  const { tools, fewshot, messages, images, continuations, is_raw: isRaw } = trial.scenario;
  const opening = { tools, fewshot, messages, images, prompt, continuations, is_raw: isRaw };
  return { ...opening, system: system || null, follow_ups: trial.scenario.follow_ups };
}

function prompts(trial) {
  const sent = sentIn(trial);
  const { choices, settings } = explanationOf(trial);
  return [
    sent.system && folded("System", sent.system),
    asked(choices ? { ...sent, continuations: null } : sent),
    settings && fieldTable("Settings, with the scenario's own", settingsIn(trial)),
  ];
}

function settingsIn(trial) {
  // A request for likelihoods generates nothing, so the run's settings are not sent.
  if (trial.scenario.continuations) return [];
  return Object.entries(parseExactly(explanationOf(trial).settings ?? trial.run.settings) ?? {});
}

/** Once if two trials were asked alike, and otherwise side by side with the differences marked. */
function promptsOfBoth(...trials) {
  // A baseline is sent nothing.
  if (trials.some((trial) => trial.run.baseline))
    return prompts(trials.find((trial) => !trial.run.baseline) ?? trials[0]);
  const sent = trials.map(sentIn);
  if (valueText(sent[0]) === valueText(sent[1]))
    return [prompts(trials[0]), settingsDifference(...trials)];
  const half = (trial, index) => {
    const [own, other] = [sent[index], sent[1 - index]];
    const system = own.system ? marked(own.system, other.system ?? "") : el("i.muted", "None");
    return el(
      "div.stack",
      el("h4", `Sent to ${trial.run.name}`),
      own.system === other.system
        ? own.system && folded("System", own.system)
        : textBlock("System", system),
      asked(own, other),
      own.follow_ups.map((text, at) => textBlock("Follow-up", marked(text, other.follow_ups[at]))),
    );
  };
  return [
    el("p.callout", "The two were not asked the same."),
    el("div.halves.sent", trials.map(half)),
    settingsDifference(...trials),
  ];
}

/** A baseline and an import have no settings to compare, and the headings name the models. */
function settingsDifference(...trials) {
  const sent = trials.map((trial) => new Map(trial.run.settings ? settingsIn(trial) : []));
  const rows = [...new Set(sent.flatMap((each) => [...each.keys()]))]
    .map((name) => [name, ...sent.map((each) => valueText(each.get(name)))])
    .filter(([name, one, other]) => one !== other && name !== "model");
  const columns = ["Setting", ...trials.map((trial) => trial.run.name)];
  return (
    rows.length > 0 &&
    trials.every((trial) => trial.run.settings) &&
    explainingTable({ title: "Settings that differ", columns, rows, note: null })
  );
}

/** Given another scenario, it marks where this one's prompt differs. */
function asked(scenario, other) {
  const { tools, fewshot, messages, images, prompt } = scenario;
  const isRaw = scenario.is_raw && el("span.tag", "raw text");
  const continuations = JSON.parse(scenario.continuations ?? "[]").map(([context, text]) =>
    el("li", el("pre", context === null ? text : `${context}▸${text}`)),
  );
  const names = tools.map((tool) => tool.name).join(", ");
  return [
    tools.length > 0 && folded("Tools on offer", names, el("pre", valueText(tools))),
    fewshot.length > 0 &&
      folded(counted(fewshot.length, "solved example"), fewshot[0].prompt, examples(fewshot)),
    messages.length > 0 &&
      el("section.block", el("h4", "Earlier messages"), el("ol.messages", messages.map(message))),
    pictures(images),
    prompt && textBlock("Prompt", marked(prompt, other?.prompt), isRaw),
    continuations.length > 0 &&
      el("section.block", el("h4", "Continuations to score"), el("ol.messages", continuations)),
  ];
}

function examples(fewshot) {
  const exchange = ({ prompt, answer, images }) => [
    message({ role: "user", content: prompt, images }),
    message({ role: "assistant", content: answer }),
  ];
  return el("ol.messages", fewshot.map(exchange));
}

function message({ role, content, images = [], tool_calls: calls = [] }) {
  return el(
    "li",
    { "data-role": role },
    el("small", ROLES[role] ?? role),
    pictures(images),
    content && el("pre", content),
    calls.map((call) => toolCall(call)),
  );
}

function pictures(files) {
  const picture = (src, index) =>
    el("a", { href: src }, el("img", { src, alt: `Image ${index + 1}` }));
  return files.length > 0 && el("div.pictures", files.map(picture));
}

/** A line that stands for the scenario in a list. */
function gistOf({ prompt, messages }) {
  return (prompt || messages.findLast((each) => each.content)?.content || "").slice(0, 200);
}
