// Which runs and scenarios the grid shows. A row is a scenario, or the halves of a minimal pair.
"use strict";

const FILTERS = {
  failed: (marks) => marks.includes("F"),
  flaky: isFlaky,
  lost: (marks) => marks.includes("L"),
};

/** Planned and unplanned runs never share a grid. */
function gridScope(runs, state) {
  const kinds = [...new Set(runs.map((run) => run.kind))];
  const kind = kinds.includes(state.kind) ? state.kind : kinds[0];
  const ofKind = runs.filter((run) => run.kind === kind);
  const only = ofKind.find((run) => run.run_id === state.only);
  const columns = only ? [only] : ofKind;
  return { kinds, kind, ofKind, only, columns, sets: [...new Set(columns.map((run) => run.set))] };
}

function allRows(sets) {
  return sets.flatMap((set, index) => {
    const earlier = sets.slice(0, index);
    const isNew = (id) => !earlier.some((each) => each.position.has(id));
    const rows = [];
    for (const id of set.ids.filter(isNew)) {
      const ids = set.halvesOf(id).filter(isNew);
      if (ids[0] === id) rows.push({ set, ids });
    }
    return rows;
  });
}

/** The rows under each of FILTERS, and under "all". Null if `isStale` stopped a search. */
async function filteredRows({ columns, sets, only }, state, isStale) {
  let rows = allRows(sets);
  if (state.slice) {
    const isInSlice = (set, id) =>
      set.slicesOf(id).some((pair) => sliceKey(...pair) === state.slice);
    rows = rows.filter(({ set, ids }) => ids.some((id) => isInSlice(set, id)));
  }
  if (state.text) {
    const found = await search(sets, columns, state.text, isStale);
    if (isStale()) return null;
    rows = rows.filter(({ ids }) => ids.some((id) => found.has(id)));
  }
  // Trivial baselines fail nearly everything, which would leave no row out.
  const judged = only ? columns : columns.filter((run) => !run.baseline);
  const where = (test) =>
    rows.filter(({ ids }) => ids.some((id) => judged.some((run) => test(run.marksOf(id)))));
  return {
    all: rows,
    ...Object.fromEntries(Object.entries(FILTERS).map(([name, test]) => [name, where(test)])),
  };
}

/** The ids of the scenarios that hold the text in their definition, or in a reply or trace. */
async function search(sets, runs, text, isStale) {
  // Inputs and traces are stored as JSON, where quotes and backslashes are escaped.
  const needles = [text, JSON.stringify(text).slice(1, -1)].map((each) => each.toLowerCase());
  const holds = (value) =>
    value !== null && needles.some((needle) => value.toLowerCase().includes(needle));
  const scan = async (prefix, starts, [first, end], names) => {
    const hits = new Uint8Array(end);
    for (const [shard, start] of starts.entries()) {
      const stop = starts[shard + 1] ?? Infinity;
      if (start >= end || stop <= first || isStale()) continue;
      const { rows } = await load(`${prefix}-${shard}`);
      for (const { values, codes } of names.map((name) => rows[name])) {
        const matches = { values: values.map(holds), codes };
        for (let row = start; row < Math.min(stop, end); row++)
          hits[row] |= valueAt(matches, row - start);
      }
    }
    return hits;
  };
  const found = new Set();
  for (const set of sets) {
    const hits = await scan(
      set.prefix,
      set.shards,
      [0, set.ids.length],
      ["prompt", "target", "inputs"],
    );
    set.ids.forEach((id, row) => (hits[row] || holds(id)) && found.add(id));
  }
  for (const { set, grid, firstTrials } of runs) {
    const hits = await scan(
      "trials",
      grid.shards,
      [firstTrials[0], firstTrials.at(-1)],
      ["text", "trace"],
    );
    set.ids.forEach(
      (id, row) =>
        hits.subarray(firstTrials[row], firstTrials[row + 1]).includes(1) && found.add(id),
    );
  }
  return found;
}
