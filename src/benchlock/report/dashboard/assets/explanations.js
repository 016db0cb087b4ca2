// For a reader who is new here: what the benchmark asks, and what the page's terms mean.
"use strict";

/** `example` is the first scenario. */
function askedCard({ plan, scorer, judges }, example) {
  const scenarios = counted(plan.scenarios, "scenario");
  const target = targetText(example.target);
  const isQuestion = plan.kind === "questions";
  const judge = judges?.find((each) => each.decides_score);
  const how = scorer === "preference" ? "against the reference model's" : "by a rubric";
  const scoring = judge
    ? `the model ${judge.model} judges each reply ${how}`
    : `the scorer “${scorer}” checks each reply`;
  const summary = isQuestion
    ? `A model answers ${scenarios}, and ${scoring}.`
    : `A model works in a sandbox on ${scenarios}, and each one's checks look at what it leaves.`;
  const followUps = example.follow_ups.map((text) => textBlock("After its reply", text));
  return card(
    "What is asked",
    `${summary} Here is the first, “${example.id}”.`,
    el(
      "div.example",
      el("div.stack", asked(example), followUps),
      isQuestion && target !== null && textBlock("Target", target),
    ),
  );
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
