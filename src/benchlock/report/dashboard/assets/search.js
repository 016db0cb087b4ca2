// Looking through the shards: for a text, and for why trials failed.
"use strict";

const EXCERPT = { before: 24, after: 200 };

/** Ignores case, and whether an accent is a character of its own. */
function patternOf(text) {
  const escaped = (form) => text.normalize(form).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`${escaped("NFC")}|${escaped("NFD")}`, "giu");
}

/** The values in a JSON text, without its keys, quotes and escapes. */
function valuesIn(json) {
  const values = [];
  JSON.parse(json, (_, value, context) => {
    if (typeof value === "string") values.push(value);
    else if (typeof value !== "object") values.push(context?.source ?? String(value));
  });
  return values;
}

function textsOfTrace(json) {
  const trace = JSON.parse(json);
  const { calls_between, used_calls, ...found } = trace.observed ?? {};
  const ofCommand = (each) => [
    each.tool ? [each.tool, argumentsOf(each).map(([, text]) => text)] : typed(each),
    ...outputsOf(each).values(),
  ];
  const said = stepsOf(trace).map((step) => [
    [step.model, step.asked, step.reasoning, step.text],
    step.commands.map(ofCommand),
    step.tool_calls?.map((call) => [call.name, call.arguments]),
  ]);
  return [said, valuesIn(JSON.stringify(found))].flat(Infinity);
}

/** The reader of these fields in a JSON list of objects. */
function fieldsIn(...names) {
  return (json) => JSON.parse(json).flatMap((each) => names.map((name) => each[name]));
}

/** By column, how to read its text. */
const IN_SCENARIOS = {
  prompt: Array.of,
  system: Array.of,
  target: valuesIn,
  inputs: valuesIn,
  messages: fieldsIn("content"),
  fewshot: fieldsIn("prompt", "answer"),
  follow_ups: valuesIn,
  continuations: (json) => JSON.parse(json).flat(),
  tools: valuesIn,
  task: valuesIn,
};
const IN_TRIALS = {
  text: Array.of,
  reasoning: Array.of,
  trace: textsOfTrace,
  calls_so_far: fieldsIn("model", "asked", "said", "failure"),
  tool_calls: valuesIn,
  answer: valuesIn,
  observed: (json) => Object.values(JSON.parse(json)).map((each) => each.finding?.output),
  judgements: fieldsIn("reason", "rubric", "reference"),
  failing_tests: Array.of,
  loss: Array.of,
  cause: Array.of,
  scorer_fault: Array.of,
};
const IN_CHECKS = { actual: Array.of, expected: Array.of, name: Array.of };

function excerpt(texts, pattern) {
  const text = texts.find((each) => each?.search(pattern) >= 0);
  if (text === undefined) return undefined;
  const at = text.search(pattern);
  const start = Math.max(0, at - EXCERPT.before);
  return (start > 0 ? "…" : "") + text.slice(start, at + EXCERPT.after).toWellFormed();
}

/** For a table, the function that gives a row's first hit. Each distinct value is read once. */
function hitFinder(readers, pattern) {
  return ({ rows }) => {
    const columns = Object.entries(readers).map(([name, read]) => {
      const hits = new Map();
      return (row) => {
        const value = valueAt(rows[name], row);
        if (value && !hits.has(value)) hits.set(value, excerpt(read(value), pattern));
        return hits.get(value);
      };
    });
    return (row) => columns.reduce((hit, hitAt) => hit ?? hitAt(row), undefined);
  };
}

/** The same for a shard of trials, with their checks. */
function trialHitFinder(pattern) {
  return (shard) => {
    const inTrial = hitFinder(IN_TRIALS, pattern)(shard);
    const inCheck = hitFinder(IN_CHECKS, pattern)(shard.checks);
    return (row) => {
      const [start = 0, stop = 0] = shard.checks.offsets.slice(row, row + 2);
      let hit = inTrial(row);
      for (let check = start; check < stop; check++) hit ??= inCheck(check);
      return hit;
    };
  };
}

/** For a shard, whether a trial failed for this reason, which is a key of `failureReasons`. */
function reasonFinder(reason) {
  return (shard) => (row) =>
    reason === `cause:${valueAt(shard.rows.cause, row)}` ||
    detailsAt(shard.checks, row).some((each) => !each.passed && reason === `check:${each.name}`);
}

/** By row, whatever `finderOf` finds among the rows from `first` up to `end`. */
async function scan({ prefix, shards }, [first, end], finderOf, isStale) {
  const found = new Map();
  for (const [shard, start] of shards.entries()) {
    const stop = Math.min(shards[shard + 1] ?? end, end);
    if (start >= end || stop <= first || isStale()) continue;
    const find = finderOf(await load(`${prefix}-${shard}`));
    for (let row = Math.max(start, first); row < stop; row++) {
      const hit = find(row - start);
      if (hit) found.set(row, hit);
    }
  }
  return found;
}

/** By scenario, what is found in the first of its trials that has anything. */
async function scanTrials({ set, grid, firstTrials }, finderOf, isStale) {
  const range = [firstTrials[0], firstTrials.at(-1)];
  const hits = await scan({ prefix: "trials", shards: grid.shards }, range, finderOf, isStale);
  const found = new Map();
  set.ids.forEach((id, row) => {
    for (let trial = firstTrials[row]; trial < firstTrials[row + 1] && !found.has(id); trial++)
      if (hits.has(trial)) found.set(id, hits.get(trial));
  });
  return found;
}

/** By scenario, the `words` around its first hit, and the `runs` that have one. */
async function search(runs, text, isStale) {
  const [pattern, found] = [patternOf(text), new Map()];
  const add = (id, words, ...own) => {
    if (!found.has(id)) found.set(id, { runs: [] });
    found.get(id).words ??= words;
    found.get(id).runs.push(...own);
  };
  for (const [set, own] of Map.groupBy(runs, (run) => run.set)) {
    const hits = await scan(set, [0, set.ids.length], hitFinder(IN_SCENARIOS, pattern), isStale);
    set.ids.forEach(
      (id, row) => (hits.has(row) || id.search(pattern) >= 0) && add(id, hits.get(row), ...own),
    );
  }
  for (const run of runs) {
    const hits = await scanTrials(run, trialHitFinder(pattern), isStale);
    const inSystem = hitFinder({ system: Array.of }, pattern)({ rows: run });
    run.set.ids.forEach((id, row) => {
      const words = hits.get(id) ?? inSystem(row);
      if (words) add(id, `${run.model}: ${words}`, run);
    });
  }
  return found;
}

/** By scenario, the runs in which it failed for this reason. */
async function failedFor(runs, reason, isStale) {
  const found = new Map();
  for (const run of runs)
    for (const id of (await scanTrials(run, reasonFinder(reason), isStale)).keys())
      found.set(id, [...(found.get(id) ?? []), run]);
  return found;
}

/** The repeats with a search's hit, narrowed by each other filter that leaves one of them. */
async function matchingRepeats(run, id, { text, why, show }) {
  const [marks, first] = [run.marksOf(id), run.firstTrials[run.set.position.get(id)]];
  const [trials, range] = [
    { prefix: "trials", shards: run.grid.shards },
    [first, first + marks.length],
  ];
  let repeats = [...marks].map((_, repeat) => repeat);
  const narrow = (test) => repeats.some(test) && (repeats = repeats.filter(test));
  for (const finderOf of [text && trialHitFinder(patternOf(text)), why && reasonFinder(why)]) {
    const found = finderOf && (await scan(trials, range, finderOf, () => false));
    if (found) narrow((repeat) => found.has(first + repeat));
  }
  narrow((repeat) => marks[repeat] === { failed: "F", lost: "L" }[show]);
  return repeats;
}

/** Of the repeats that match the filters, the first that did not pass is the one to look at. */
async function repeatToOpen(run, id, filters) {
  const repeats = await matchingRepeats(run, id, filters);
  return repeats.find((repeat) => run.marksOf(id)[repeat] !== "P") ?? repeats[0];
}

/** Causes and then failed checks, each with the commonest first. */
function failureReasons(runs) {
  const tally = (kind, finding) => {
    const totals = new Map();
    for (const [name, count] of runs.flatMap((run) =>
      Object.entries(run.findings?.[finding] ?? {}),
    ))
      totals.set(name, (totals.get(name) ?? 0) + count);
    return [...totals]
      .map(([name, count]) => ({
        kind,
        count,
        key: `${kind}:${name}`,
        label: `${capital(kind)}: ${name}`,
      }))
      .sort((a, b) => b.count - a.count);
  };
  return [...tally("cause", "causes"), ...tally("check", "failed_checks")];
}
