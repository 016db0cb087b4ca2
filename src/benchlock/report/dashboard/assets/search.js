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
  const { turns, observed } = JSON.parse(json);
  const ofStep = (step) => [step.command ?? step.arguments, step.error, step.stdout, step.stderr];
  const said = turns.flatMap((turn) => [
    turn.asked,
    turn.reasoning,
    turn.text,
    turn.commands.map(ofStep),
    turn.tool_calls?.map(Object.values),
  ]);
  return [...said, observed?.changes?.diff, observed?.verifier_output].flat(2).filter(Boolean);
}

function textsOfMessages(json) {
  return JSON.parse(json).flatMap((each) => each.content || []);
}

/** By column, how to read its text. */
const IN_SCENARIOS = {
  prompt: Array.of,
  target: valuesIn,
  inputs: valuesIn,
  messages: textsOfMessages,
};
const IN_TRIALS = { text: Array.of, trace: textsOfTrace, tool_calls: valuesIn };

function excerpt(texts, pattern) {
  const text = texts.find((each) => each.search(pattern) >= 0);
  if (text === undefined) return undefined;
  const at = text.search(pattern);
  const start = Math.max(0, at - EXCERPT.before);
  return (start > 0 ? "…" : "") + text.slice(start, at + EXCERPT.after).toWellFormed();
}

/** For a shard, the function that gives a row's first hit. Each distinct value is read once. */
function hitFinder(readers, pattern) {
  return ({ rows }) => {
    const columns = Object.entries(readers).map(([name, read]) => ({
      codes: rows[name].codes,
      values: rows[name].values.map((value) => value && excerpt(read(value), pattern)),
    }));
    return (row) => columns.map((column) => valueAt(column, row)).find(Boolean);
  };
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

/** By scenario, the words around its first hit, after the model's name if they are a reply's. */
async function search(runs, text, isStale) {
  const [pattern, found] = [patternOf(text), new Map()];
  const add = (id, words) => found.get(id) || found.set(id, words);
  for (const set of new Set(runs.map((run) => run.set))) {
    const hits = await scan(set, [0, set.ids.length], hitFinder(IN_SCENARIOS, pattern), isStale);
    set.ids.forEach(
      (id, row) => (hits.has(row) || id.search(pattern) >= 0) && add(id, hits.get(row)),
    );
  }
  for (const run of runs) {
    const hits = await scanTrials(run, hitFinder(IN_TRIALS, pattern), isStale);
    hits.forEach((words, id) => add(id, `${run.model}: ${words}`));
  }
  return found;
}

/** The scenarios with a trial that failed for this reason, which is a key of `failureReasons`. */
async function failedFor(runs, reason, isStale) {
  const finderOf = (shard) => (row) => {
    const failed = detailsAt(shard.checks, row).filter((check) => !check.passed);
    return (
      reason === `cause:${valueAt(shard.rows.cause, row)}` ||
      failed.some((check) => reason === `check:${check.name}`)
    );
  };
  const found = new Set();
  for (const run of runs)
    (await scanTrials(run, finderOf, isStale)).forEach((_, id) => found.add(id));
  return found;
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
