// All that a scenario sends: tools, solved examples, earlier messages, images and the prompt.
"use strict";

const ROLES = { user: "User", assistant: "Assistant", system: "System", tool: "Tool result" };

/** An imported trial shows what its own tool sent. */
function prompts(trial) {
  const { system, prompt = trial.scenario.prompt } = trial.trace?.observed?.opening ?? trial;
  return [system && folded("System", system), asked({ ...trial.scenario, prompt })];
}

/** Given another scenario, it marks where this one's prompt differs. */
function asked(scenario, other) {
  const { tools, fewshot, messages, images, prompt } = scenario;
  const names = tools.map((tool) => tool.name).join(", ");
  return [
    tools.length > 0 && folded("Tools on offer", names, el("pre", valueText(tools))),
    fewshot.length > 0 &&
      folded(counted(fewshot.length, "solved example"), fewshot[0].prompt, examples(fewshot)),
    messages.length > 0 &&
      el("section.block", el("h4", "Earlier messages"), el("ol.messages", messages.map(message))),
    pictures(images),
    prompt && textBlock("Prompt", marked(prompt, other?.prompt)),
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
