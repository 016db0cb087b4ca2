// What earned a trial its score, beside its checks. report/explanations.py gives the words.
"use strict";

function explanationOf({ explanation }) {
  return { tables: [], terms: {}, ...JSON.parse(explanation ?? "{}") };
}

function explainingTable({ title, columns, rows, note }) {
  const isNumeric = (index) => index > 0 && rows.every((row) => /^-?[\d.]+$/.test(row[index]));
  const cell = (tag) => (text, index) => el(isNumeric(index) ? `${tag}.number` : tag, text);
  const line = (row) =>
    el(/^(chosen|wins)/.test(row.at(-1)) ? "tr.decisive" : "tr", row.map(cell("td")));
  return el(
    "section.block.explaining",
    el("h4", title),
    table(columns.map(cell("th")), rows.map(line)),
    note && el("p.muted", note),
  );
}

function scorerBlock({ run, scenario }) {
  const isOwn = ({ suite }) => !suite || scenario.id.startsWith(`${suite}/`);
  const { scorer, sentence, texts } = run.grid.scorings[run.scoring].find(isOwn);
  // A judge's block has the rubric as it was filled in.
  const others = texts.filter(([heading]) => heading !== "Rubric");
  return el(
    "section.block.scorer",
    el("h4", "How it is scored", el("span.tag", scorer)),
    el("p", sentence),
    others.map(([heading, text]) => folded(heading, text)),
  );
}

/** The reasoning, and then the reply. Given another trial, it marks where this one differs. */
function response(trial, other) {
  const { choices } = explanationOf(trial);
  return choices ? explainingTable(choices) : [reasoningBlock(trial), replies(trial, other)];
}

/** It is open where it is all that the model wrote. A trace has each turn's own. */
function reasoningBlock({ reasoning, text, trace, tool_calls: calls }) {
  if (!reasoning || trace) return null;
  if (text?.trim() || calls.length > 0) return folded("Reasoning", reasoning);
  const size = counted([...reasoning].length, "character");
  const remark = el("small", `${size}, and no reply after it`);
  return el("div.reasoning", textBlock("Reasoning", reasoning, remark));
}
