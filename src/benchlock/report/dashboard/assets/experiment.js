// One experiment's runs, scenarios and trials, over the data files.
"use strict";

/** By the letters of trials.py. Each has a sign and a word, so that none rests on colour. */
const OUTCOMES = {
  P: { name: "passed", sign: "✓" },
  F: { name: "failed", sign: "✕" },
  L: { name: "lost", sign: "!" },
  W: { name: "pending", sign: "…" },
  U: { name: "unscored", sign: "?" },
};
const FLAKY = { name: "flaky", sign: "≈" };
const PARTIAL = { name: "partial", sign: "◐" };

const isFlaky = (marks) => marks.includes("P") && marks.includes("F");

/** Of all the repeats of one scenario in one run. */
function outcomeOf(marks) {
  return isFlaky(marks) ? FLAKY : OUTCOMES[[..."UFLWP"].find((mark) => marks.includes(mark))];
}

/** Only repeats with a verdict count: a lost trial is not a failed one. */
function passesOf(marks) {
  const [passed, failed] = [..."PF"].map((mark) => marks.split(mark).length - 1);
  return passed + failed > 0 && `${passed}/${passed + failed}`;
}

const sliceKey = (name, value) => JSON.stringify([name, value]);

class ScenarioSet {
  constructor(stored) {
    Object.assign(this, stored);
    this.prefix = `scenarios-${stored.number}`;
    this.position = new Map();
    this.ids.forEach((id, row) => this.position.set(id, row));
    const values = stored.slices.values.map((json) => Object.entries(JSON.parse(json)));
    this.slices = { ...stored.slices, values };
  }

  slicesOf(id) {
    return valueAt(this.slices, this.position.get(id));
  }

  isInSlice(id, key) {
    return this.slicesOf(id).some((pair) => sliceKey(...pair) === key);
  }

  /** Both halves of the minimal pair that a scenario is in, or the scenario alone. */
  halvesOf(id) {
    if (!this.pairs) return [id];
    const nameOf = (each) => valueAt(this.pairs, this.position.get(each));
    this.byPair ??= Map.groupBy(this.ids, nameOf);
    const halves = nameOf(id) === null ? [] : this.byPair.get(nameOf(id));
    return halves.length === 2 ? halves : [id];
  }

  async scenario(id) {
    const [shard, row] = await shardOf(this.prefix, this.shards, this.position.get(id));
    const stored = rowAt(shard.rows, row);
    const list = (name) => JSON.parse(stored[name] ?? "[]");
    const files = (hashes) => hashes.map((hash) => `data/images/${hash}.${this.images[hash]}`);
    return {
      ...stored,
      id,
      slices: this.slicesOf(id),
      tools: list("tools"),
      fewshot: list("fewshot").map((each) => ({ ...each, images: files(each.images) })),
      messages: list("messages"),
      images: files(list("images")),
      follow_ups: list("follow_ups"),
    };
  }
}

class Run {
  constructor(standing, grid, sets) {
    Object.assign(this, standing, grid.runs[standing.run_id]);
    this.grid = grid;
    this.set = sets[this.set];
    this.firstTrials = new Uint32Array(this.set.ids.length + 1).fill(this.first);
    this.set.ids.forEach((_, row) => {
      this.firstTrials[row + 1] = this.firstTrials[row] + valueAt(this.repeats, row);
    });
  }

  /** A letter for each repeat, and none if this run lacks the scenario. */
  marksOf(id) {
    const row = this.set.position.get(id);
    if (row === undefined) return "";
    return this.grid.marks.slice(this.firstTrials[row], this.firstTrials[row + 1]);
  }

  /** From 0 to 1 for each repeat, and NaN for one with no verdict. */
  valuesOf(id) {
    const first = this.firstTrials[this.set.position.get(id)];
    const value = (mark, repeat) =>
      this.grid.partial[first + repeat] ?? { P: 1, F: 0 }[mark] ?? NaN;
    return [...this.marksOf(id)].map(value);
  }

  /** As they count in the score, where a vote gives every repeat its winner's value. */
  countedOf(id) {
    const first = this.firstTrials[this.set.position.get(id)];
    return this.valuesOf(id).map((own, repeat) => this.grid.outvoted[first + repeat] ?? own);
  }

  /** The mean over the repeats that have a verdict, and NaN where none has. */
  scoreOf(id) {
    const values = this.countedOf(id).filter((value) => !isNaN(value));
    return values.reduce((sum, value) => sum + value, 0) / values.length;
  }

  /** Of all a scenario's repeats: the outcome, and the figure that stands beside its sign. */
  summaryOf(id) {
    const [marks, values] = [this.marksOf(id), this.countedOf(id)];
    if (values.some((value) => value % 1) && !marks.includes("U"))
      return [PARTIAL, this.scoreOf(id).toFixed(2)];
    const counted = values.map((value, repeat) => ["F", "P"][value] ?? marks[repeat]);
    return [outcomeOf(counted), marks.length > 1 && passesOf(marks)];
  }

  outcomeAt(id, repeat) {
    return this.valuesOf(id)[repeat] % 1 ? PARTIAL : OUTCOMES[this.marksOf(id)[repeat]];
  }

  async trial(id, repeat) {
    const position = this.set.position.get(id);
    const [scenario, [shard, row]] = await Promise.all([
      this.set.scenario(id),
      shardOf("trials", this.grid.shards, this.firstTrials[position] + repeat),
    ]);
    const stored = rowAt(shard.rows, row);
    return {
      ...stored,
      run: this,
      scenario,
      repeat,
      outcome: this.outcomeAt(id, repeat),
      system: [scenario.system, valueAt(this.system, position)].filter(Boolean).join("\n\n"),
      trace: JSON.parse(stored.trace),
      calls_so_far: JSON.parse(stored.calls_so_far ?? "[]"),
      tool_calls: JSON.parse(stored.tool_calls) ?? [],
      observed: Object.values(JSON.parse(stored.observed ?? "{}")),
      judgements: JSON.parse(stored.judgements ?? "[]"),
      checks: detailsAt(shard.checks, row),
      measures: detailsAt(shard.measures, row),
    };
  }
}

async function loadRuns(results) {
  const grid = await load("grid");
  const sets = grid.sets.map((stored) => new ScenarioSet(stored));
  return [...results.planned.runs, ...results.unplanned.runs].map(
    (run) => new Run(run, grid, sets),
  );
}
