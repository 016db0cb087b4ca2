// A scenario's definition, and how the halves of a minimal pair differ.
"use strict";

const BRIEF_CHARACTERS = 28;

function textBlock(label, content, ...extras) {
  return el("section.block", el("h4", label, extras), el("pre", content));
}

function valueText(value) {
  return typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "(absent)");
}

/** A target is stored as a list of the accepted answers, of which there is mostly one. */
function targetText(json) {
  const target = parseExactly(json);
  const isOne = Array.isArray(target) && target.length === 1 && typeof target[0] === "string";
  return target === null ? null : valueText(isOne ? target[0] : target);
}

/** The inputs or, in a suite that keeps none, the prompt. */
function fieldsOf(scenario) {
  const inputs = Object.entries(parseExactly(scenario.inputs));
  return new Map(inputs.length > 0 ? inputs : [["prompt", scenario.prompt]]);
}

function pairedFields(...halves) {
  const fields = halves.map(fieldsOf);
  return [...new Set(fields.flatMap((each) => [...each.keys()]))].map((name) => {
    const values = fields.map((each) => each.get(name));
    const differs = JSON.stringify(values[0]) !== JSON.stringify(values[1]);
    // Quotes are all that tells the text "1" from the number.
    const looksAlike = differs && valueText(values[0]) === valueText(values[1]);
    return {
      name,
      differs,
      texts: values.map((each) => (looksAlike ? JSON.stringify(each) : valueText(each))),
    };
  });
}

function differenceInBrief(a, b) {
  const brief = (text, other) => {
    const part = text.length > BRIEF_CHARACTERS ? aroundDifference(text, other)[1] : text;
    return el(
      "mark",
      part.slice(0, BRIEF_CHARACTERS) || "(nothing)",
      part.length > BRIEF_CHARACTERS && "…",
    );
  };
  return pairedFields(a, b)
    .filter((field) => field.differs)
    .map(({ name, texts: [one, other] }) => [
      `${name} `,
      brief(one, other),
      " | ",
      brief(other, one),
      " ",
    ]);
}

function pairTable(a, b) {
  const rows = pairedFields(a, b).map(({ name, differs, texts: [one, other] }) =>
    el(
      differs ? "tr.differs" : "tr",
      el("th", { scope: "row" }, name, differs && el("span.tag.notice", "differs")),
      el("td", el("pre", marked(one, other))),
      el("td", el("pre", marked(other, one))),
    ),
  );
  return el("div.fields", table(["Field", a.id, b.id], rows));
}

function fieldTable(label, entries) {
  const rows = entries.map(([name, value]) =>
    el("tr", el("th", { scope: "row" }, name), el("td", el("pre", valueText(value)))),
  );
  return (
    rows.length > 0 &&
    el("section.block.fields", label && el("h4", label), el("table", el("tbody", rows)))
  );
}

function definition(trial) {
  const { scenario } = trial;
  const entries = (json) => Object.entries(parseExactly(json) ?? {});
  const target = targetText(scenario.target);
  return el(
    "div.halves",
    el(
      "div.stack",
      scenario.system && textBlock("System", scenario.system),
      asked(scenario),
      scenario.follow_ups.map((text, index) => textBlock(`Follow-up ${index + 1}`, text)),
      fieldTable("Task", entries(scenario.task)),
    ),
    el(
      "div.stack",
      target !== null && textBlock("Target", target),
      fieldTable("Inputs", entries(scenario.inputs)),
      fieldTable("Slices", scenario.slices),
      scenario.cluster && textBlock("Cluster", scenario.cluster),
      fieldTable("Settings that this run sent", settingsIn(trial)),
    ),
  );
}
