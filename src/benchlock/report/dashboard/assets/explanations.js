// For a reader who is new here: what the benchmark asks, and what the page's terms mean.
"use strict";

/** `example` is the first scenario. */
function askedCard({ plan, size, descriptions }, example, runs) {
  const target = targetText(example.target);
  const isQuestion = plan.kind === "questions";
  const summary = `A model ${isQuestion ? "answers" : "works in a sandbox on"} ${size}.`;
  const scoring = ({ suite, scorer, sentence, texts }) =>
    el(
      "div.stack",
      el(
        "section.block.scorer",
        suite && el("h3", suite),
        Object.hasOwn(descriptions, suite) && el("p.description", descriptions[suite]),
        el("h4", "How it is scored", el("span.tag", scorer)),
        el("p", sentence),
      ),
      texts.map(([heading, text]) => (heading === "Rubric" ? textBlock : folded)(heading, text)),
    );
  const followUps = example.follow_ups.map((text) => textBlock("After its reply", text));
  return card(
    "What is asked",
    summary,
    el("div.stack.scorings", runs[0].grid.scorings[plan.scoring_hash].map(scoring)),
    el("h3.scorings", `The first scenario, “${example.id}”`),
    el(
      "div.example",
      el("div.stack", systemPrompts(example, runs), asked(example), followUps),
      isQuestion && target !== null && textBlock("Target", target),
    ),
  );
}

/** Each that the planned runs, or else all, sent with a scenario. Conditions may differ in it. */
function systemPrompts(scenario, runs) {
  const asking = runs.filter((run) => run.settings && run.set === runs[0].set);
  const planned = asking.filter((run) => run.kind === "planned");
  const sentBy = (run) =>
    [scenario.system, valueAt(run.system, run.set.position.get(scenario.id))]
      .filter(Boolean)
      .join("\n\n");
  const byText = Map.groupBy(planned.length > 0 ? planned : asking, sentBy);
  if (byText.size === 0) return scenario.system && textBlock("System", scenario.system);
  return [...byText].map(([text, own]) => {
    const conditions = [...new Set(own.map((run) => run.condition))].join(", ");
    return text && textBlock("System", text, byText.size > 1 && el("span.tag", conditions));
  });
}

/** Only the terms that the page uses. */
function glossaryCard({ gaps }, runs) {
  const some = (test) => runs.some(test);
  const isGraded = some((run) => run.findings?.graded);
  const k = runs.find((run) => run.findings?.reliability)?.findings.reliability.k;
  const terms = [
    [
      "Score",
      true,
      `The ${isGraded ? "mean value, from 0 to 1, of a scenario's trials" : "share of a scenario's trials that passed"}, averaged over the scenarios. A trial is one try at one scenario.`,
    ],
    [
      "95% interval",
      true,
      "Where the score would plausibly lie on many more scenarios of this kind. Two intervals can overlap though the gap is real.",
    ],
    [
      "Group",
      some((run) => run.group),
      "Models that share a letter cannot be told apart. Those that share none differ.",
    ],
    [
      "Holm p",
      gaps.length > 0,
      "p is how often chance alone gives a gap this large. Testing many pairs gives chance many tries, and Holm p corrects for that. A gap is real if Holm p is 0.05 or less.",
    ],
    [
      "Lost",
      some((run) => run.lost),
      "Trials that got no answer through no fault of the model, as in an outage. The score leaves them out.",
    ],
    [
      "Bounds",
      some((run) => run.bounds),
      "The score had every lost trial failed, and had every one passed.",
    ],
    [
      `Best and worst of ${k}`,
      isGraded && k,
      `The highest and the lowest value to expect in ${k} tries.`,
    ],
    [`pass@${k}`, !isGraded && k, `The share of scenarios that pass at least once in ${k} tries.`],
    [
      `pass^${k}`,
      !isGraded && k,
      `The share of scenarios that pass in all of ${k} tries, which shows how far a model can be relied on.`,
    ],
    [
      "Baseline",
      some((run) => run.baseline),
      "Fixed answers that test the benchmark. The oracle should pass everything, and a model should beat the others.",
    ],
    [
      "Unplanned",
      some((run) => run.kind === "unplanned"),
      "Imported, repeated or changed runs. They were not fixed beforehand, so they could have been picked for their scores.",
    ],
  ];
  const entries = terms
    .filter(([, isUsed]) => isUsed)
    .map(([term, , meaning]) => el("div", el("dt", term), el("dd", meaning)));
  return card("How to read this page", null, el("dl.glossary", entries));
}
