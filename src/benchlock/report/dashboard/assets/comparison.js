// Two runs, scenario by scenario: where they disagree, with both replies side by side.
"use strict";

const PAGE_COMPARISONS = 10;

class Comparison extends Listing {
  title = "Compare";

  constructor(results, runs) {
    super(el("div.stack.compared"));
    Object.assign(this, { results, runs });
    this.element = el("div.stack.comparison", this.toolbar, this.body);
  }

  async draw(state, isStale) {
    const [a, b] = chosenRuns(this.results, this.runs, state);
    const hits = state.text && (await search([a, b], state.text, isStale));
    const isWanted = (id) =>
      (!hits || hits.has(id)) && (!state.slice || a.set.isInSlice(id, state.slice));
    const sides = sidesOf(a, b, a.set.ids.filter(isWanted));
    const side = Object.hasOwn(sides, state.side) ? state.side : "disagree";
    const { ids } = sides[side];
    const [visible, pager] = paged(ids, PAGE_COMPARISONS, state.page);
    const cards = await Promise.all(visible.map((id) => comparedScenario(a, b, id, state.text)));
    const choices = Object.entries(sides).map(([name, each]) =>
      countedSegment(name, each.label, each.ids),
    );
    const filters = [
      el("div.contenders", this.runChoice("A", a, b), this.runChoice("B", b, a)),
      gapSummary(this.results, a, b),
      segments("Scenarios", choices, side, refine("side")),
      sliceFilter([a.set], state.slice),
    ];
    return { ids, filters, content: ids.length > 0 ? [cards, pager] : el("div.card", noMatch()) };
  }

  /** Choosing the other side's run swaps the two. */
  runChoice(letter, chosen, other) {
    const options = this.runs.map((run) => [run.run_id, `${run.name} · ${run.cells.Score}`]);
    const choose = (id) => {
      const ids = [id, (id === other.run_id ? chosen : other).run_id];
      const [a, b] = letter === "A" ? ids : ids.reverse();
      adjust({ a, b, page: null });
    };
    return el(
      "div",
      el("span.letter", letter),
      dropdown(`Run ${letter}`, options, chosen.run_id, choose),
    );
  }
}

/** Unless the URL names them, the first two models of the board that leads. */
function chosenRuns(results, runs, state) {
  const likely = [...leadingRuns(results, runs).filter((run) => run.findings), ...runs];
  const pick = (id, taken) => {
    const others = likely.filter((run) => run !== taken);
    return others.find((run) => run.run_id === id) ?? others[0];
  };
  const a = pick(state.a);
  return [a, pick(state.b, a)];
}

/** A's score on a scenario less B's. Means of the same values can differ in their last bits. */
function leadOf(a, b, id) {
  return Math.round((a.scoreOf(id) - b.scoreOf(id)) * 1e9);
}

function sidesOf(a, b, ids) {
  const leads = ids.map((id) => leadOf(a, b, id));
  const side = (label, test) => ({ label, ids: ids.filter((_, row) => test(leads[row])) });
  return {
    disagree: side("Disagree", (lead) => Math.abs(lead) > 0),
    a: side("A better", (lead) => lead > 0),
    b: side("B better", (lead) => lead < 0),
    agree: side("Agree", (lead) => lead === 0),
  };
}

async function comparedScenario(a, b, id, text) {
  // Of the repeats that match, the telling ones are the better run's best and the other's worst.
  const telling = async (run, other) => {
    const [values, matching] = [run.valuesOf(id), await matchingRepeats(run, id, { text })];
    const way = leadOf(run, other, id) < 0 ? 1 : -1;
    const judged = matching.filter((repeat) => !isNaN(values[repeat]));
    return run.trial(id, judged.sort((x, y) => way * (values[x] - values[y]))[0] ?? matching[0]);
  };
  const trials = await Promise.all([telling(a, b), telling(b, a)]);
  const prompt = promptsOfBoth(...trials);
  const sides = trials.map((trial) => [comparedHeading(trial), trial]);
  return card(el("span.searched", id), null, el("div.stack", prompt, sideBySide(sides)));
}

function comparedHeading({ run, scenario, repeat, outcome }) {
  const marks = run.marksOf(scenario.id);
  return [
    sign(outcome),
    trialLink(run, scenario.id, repeat, run.name),
    marks.length > 1 && el("small", `repeat ${repeat} · ${passesOf(marks)} passed`),
  ];
}
