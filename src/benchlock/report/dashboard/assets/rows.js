// Which runs and scenarios the grid shows. A row is a scenario, or the halves of a minimal pair.
"use strict";

const FILTERS = {
  failed: (marks) => marks.includes("F"),
  flaky: isFlaky,
  lost: (marks) => marks.includes("L"),
};

/** Planned and unplanned runs never share a grid. */
function gridScope(runs, leading, state) {
  const kinds = [...new Set(runs.map((run) => run.kind))];
  const kind = kinds.includes(state.kind) ? state.kind : leading;
  const ofKind = runs.filter((run) => run.kind === kind);
  const only = ofKind.find((run) => run.run_id === state.only);
  const columns = only ? [only] : ofKind;
  // Trivial baselines fail nearly everything, which would leave no row out. They count only for
  // a failure that no model has.
  const models = only ? columns : columns.filter((run) => !run.baseline);
  const isOfModels = !state.why || failureReasons(models).some(({ key }) => key === state.why);
  const judged = isOfModels ? models : columns;
  const sets = [...new Set(columns.map((run) => run.set))];
  return { kinds, kind, ofKind, only, columns, models, judged, sets };
}

function allRows(sets) {
  return sets.flatMap((set, index) => {
    const earlier = sets.slice(0, index);
    const isNew = (id) => !earlier.some((each) => each.position.has(id));
    const rows = [];
    for (const id of set.ids.filter(isNew)) {
      const ids = set.halvesOf(id).filter(isNew);
      if (ids[0] === id) rows.push({ set, ids, matching: ids });
    }
    return rows;
  });
}

/** The rows under each of FILTERS, and under "all". One half of a pair must pass every filter. */
async function filteredRows({ columns, judged, sets }, state, isStale) {
  const hits = state.text && (await search(columns, state.text, isStale));
  const failed = state.why && (await failedFor(judged, state.why, isStale));
  let rows = allRows(sets);
  if (state.slice) rows = narrowed(rows, (id, set) => set.isInSlice(id, state.slice));
  if (failed) rows = narrowed(rows, (id) => failed.has(id));
  if (hits) rows = narrowed(rows, (id) => hits.has(id));
  if (hits || failed) {
    const isFound = (run, id) =>
      (!hits || hits.get(id).runs.includes(run)) && (!failed || failed.get(id).includes(run));
    rows = narrowed(rows, (id) => columns.some((run) => isFound(run, id)));
    for (const row of rows)
      Object.assign(row, { isFound, hit: hits ? hits.get(row.matching[0]).words : null });
  }
  // A reference model stands at one half everywhere, which is no failure.
  const contenders = judged.filter((run) => run.model !== run.against);
  const byOutcome = Object.entries(FILTERS).map(([name, test]) => {
    const runs = name === "failed" ? contenders : judged;
    return [name, narrowed(rows, (id) => runs.some((run) => test(run.marksOf(id))))];
  });
  return { all: rows, ...Object.fromEntries(byOutcome) };
}

function narrowed(rows, test) {
  return rows.flatMap((row) => {
    const matching = row.matching.filter((id) => test(id, row.set));
    return matching.length > 0 ? { ...row, matching } : [];
  });
}
