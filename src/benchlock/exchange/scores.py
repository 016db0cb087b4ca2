"""A bundle of scores only. It holds what this file lists, so a new part of the record stays out.

Its only texts are the names of the experiment, its runs, models, conditions, suites and
baselines, and Benchlock's own words. A scenario is a number.
"""

from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from benchlock.core.documents import Document, Typed
from benchlock.core.files import write_file
from benchlock.core.hashing import digest
from benchlock.exchange.bundle import SCORES_FILE, TRIALS_FILE
from benchlock.report.outcomes import Outcomes, read_outcomes
from benchlock.report.results import Probability, Real, Results, RunGap, RunResult
from benchlock.store.parquet import TableFormat, required
from benchlock.store.plan import suite_of
from benchlock.store.snapshot import Snapshot

TRIALS = TableFormat(
    required("run_id", pa.string()),
    required("scenario", pa.int64()),
    required("repeat", pa.int64()),
    required("cluster", pa.int64()),
    ("suite", pa.string()),
    ("stratum", pa.int64()),
    ("share", pa.float64()),
    required("status", pa.string()),
    ("value", pa.float64()),
    unique=["run_id", "scenario", "repeat"],
)


class MemberScore(Typed):
    """On one suite of a battery."""

    score: Real | None
    low: Real | None
    high: Real | None


class RunScore(Typed):
    """Some keys of a run in results.json, and two hashes."""

    run_id: str
    model: str
    condition: str
    kind: str
    baseline: bool
    judge: str | None
    against: str | None = Field(None, exclude_if=lambda name: name is None)
    """The reference model, where the score is a win rate. Its own runs stand at one half."""
    status: str
    trials: int
    answered: int
    passed: int
    lost: int
    pending: int
    score: float | None
    """Not rounded, as its last bits may decide the order of a ranking."""
    low: Real | None
    high: Real | None
    rank: int | None
    group: str | None
    by_suite: dict[str, MemberScore] = {}
    cost_usd: float | None
    test: str
    """A hash of its scenarios and scoring. Runs are compared only where it is the same."""
    record: str
    """A hash of its plan and its raw files."""

    @classmethod
    def of(cls, run: RunResult, outcomes: Outcomes) -> Self:
        return cls(
            **{
                name: getattr(run, name)
                for name in cls.model_fields.keys() & RunResult.model_fields
            },
            by_suite={
                each.suite: MemberScore(score=each.score, low=each.low, high=each.high)
                for each in run.suites
                if each.score is not None
            },
            cost_usd=run.spend.cost_usd,
            test=digest(list(outcomes.reported.test_taken)),
            record=digest([run.plan, run.segments]),
        )


class ScoreGap(Typed):
    a: str
    b: str
    difference: Real | None
    low: Real | None
    high: Real | None
    p: Probability | None
    p_holm: Probability | None
    wins: int
    losses: int
    scenarios: int

    @classmethod
    def of(cls, gap: RunGap) -> Self:
        return cls(**{name: getattr(gap, name) for name in cls.model_fields})


class Scores(Document):
    experiment: str
    plans: list[str]
    """The hash of the frozen plan, and of the plan after each amendment."""
    runs: list[RunScore]
    comparisons: list[ScoreGap]


def scores_of(snapshot: Snapshot, results: Results) -> tuple[Scores, pa.Table]:
    lines, outcomes = results.by_id, read_outcomes(snapshot)
    scores = Scores(
        experiment=results.experiment,
        plans=[plan.hash for plan in snapshot.history.versions],
        runs=[RunScore.of(lines[run.reported.id], run) for run in outcomes],
        comparisons=list(map(ScoreGap.of, results.gaps)),
    )
    return scores, pa.concat_tables([TRIALS.table([]), *map(_trials, outcomes)])


def write_scores(snapshot: Snapshot, results: Results, folder: Path) -> None:
    scores, trials = scores_of(snapshot, results)
    scores.write(folder / SCORES_FILE)
    write_file(folder / TRIALS_FILE, TRIALS.encode(trials))


def _trials(run: Outcomes) -> pa.Table:
    """In an order that only the holder of the scenarios can work out.

    In the file's own order, the verdicts of a baseline such as "always A" would spell the labels.
    """
    plan, repeats = run.reported.scoring_plan, run.reported.repeats
    secret = digest([plan.request.scenarios, plan.scoring.labels])
    ids = run.reported.scenarios.position
    numbers = np.argsort(np.argsort([digest([secret, name]) for name in ids]))
    # A cluster goes by the lowest number among its scenarios.
    clusters = np.full(len(numbers), len(numbers))
    np.minimum.at(clusters, run.tally.cluster, numbers)
    of_scenarios = {"scenario": numbers, "cluster": clusters[run.tally.cluster]}
    if plan.scoring.method.suites:
        of_scenarios["suite"] = np.array([suite_of(name) for name in ids])
    if strata := run.tally.strata:
        of_scenarios |= {"stratum": strata.codes, "share": strata.shares}
    columns = dict.fromkeys(TRIALS.schema.names, pa.nulls(len(run.trials)))
    columns |= {name: np.repeat(cells, repeats) for name, cells in of_scenarios.items()}
    columns |= {name: run.trials[name] for name in ("repeat", "status", "value")}
    columns["run_id"] = pa.repeat(run.reported.id, len(run.trials))
    table = pa.table(columns).cast(TRIALS.schema)
    return table.sort_by([("scenario", "ascending"), ("repeat", "ascending")])
