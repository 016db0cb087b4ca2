// What was found once an agent had finished: its diff, the tests that failed, and other facts.
"use strict";

function failingTests({ failing_tests: names, failing_tests_caveat: caveat, outcome }) {
  const items = (names?.split("\n") ?? []).map((name) =>
    el("li", el("div", sign(OUTCOMES.F), el("pre", name))),
  );
  if (items.length === 0 && (!caveat || outcome.name === "passed")) return null;
  const list = items.length > 0 && el("ul.checks", items);
  return el("section.block.tests", el("h4", "Failing tests"), list, caveat && el("p.muted", caveat));
}

function observations(observed) {
  // The opening, the calls to other models and the failing tests show in their own places.
  const {
    changes,
    verifier_output: output,
    opening,
    used_calls,
    calls_between,
    failing_tests,
    ...others
  } = observed;
  const facts = leaves(others).map(([path, value]) => [path.join(" › "), value]);
  return [
    changes && diffBlock(changes),
    output && el("div.verifier", textBlock("The verifier's output", output)),
    facts.length > 0 &&
      el("details.block", el("summary", el("b", "Observed afterwards")), fieldTable(null, facts)),
  ];
}

/** What an answer printed when it was run as a program. A judge's reason is among the checks. */
function programOutputs({ observed }) {
  const runs = observed.map((each) => each.finding).filter((finding) => finding?.output);
  return runs.map(({ output, ending }) =>
    textBlock("The program's output", output, el("span.tag", ending)),
  );
}

/** Pairs of a path and a value, so that a text inside an object shows with no escapes. */
function leaves(value, path = []) {
  if (value === null || typeof value !== "object") return [[path, value]];
  return Object.entries(value).flatMap(([name, inner]) => leaves(inner, [...path, name]));
}

function diffBlock({ diff, files, lines }) {
  const size = el("small", `${counted(lines, "line")} in ${counted(files, "file")}`);
  const content = diff
    ? diff.split(/(?<=\n)/).map((line) => el(`span.${diffLineKind(line)}`, line))
    : el("i.muted", "No text changed.");
  return el("div.diff", textBlock("What it changed", content, size));
}

function diffLineKind(line) {
  if (/^(--- a\/|\+\+\+ b\/|@@ )/.test(line)) return "place";
  return { "+": "added", "-": "removed" }[line[0]] ?? "kept";
}
