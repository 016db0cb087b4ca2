"""Rechecking a bundle of scores only: from its verdicts, and against the record if that is here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchlock.core.console import note
from benchlock.core.errors import DamagedError
from benchlock.exchange.bundle import SCORES_FILE, TRIALS_FILE
from benchlock.exchange.scores import TRIALS, MemberScore, RunScore, ScoreGap, Scores
from benchlock.report import statistics
from benchlock.report.comparisons import adjusted
from benchlock.report.rankings import Ranker
from benchlock.report.results import SCORED, RunGap, RunResult
from benchlock.report.statistics import Tally
from benchlock.report.statistics.tally import Strata
from benchlock.store.records import ANSWERED, LOST, PENDING
from benchlock.store.runs import PLANNED, UNPLANNED


def score_faults(folder: Path, plan: str) -> Iterator[str]:
    scores, trials = Scores.read(folder / SCORES_FILE), TRIALS.read(folder / TRIALS_FILE)
    if scores.plans[-1:] != [plan]:
        yield f"{SCORES_FILE} is not of the plan that the manifest names"
    try:
        yield from _number_faults(scores, trials)
    except (ValueError, IndexError) as error:
        raise DamagedError(f"{TRIALS_FILE} was altered: {error}") from None


def _number_faults(scores: Scores, trials: pa.Table) -> Iterator[str]:
    own = {run.run_id: _of_run(trials, run) for run in scores.runs}
    if sum(map(len, own.values())) != len(trials):
        yield f"{TRIALS_FILE} has trials of a run that {SCORES_FILE} lacks"
    tallies = {run_id: _tally(rows) for run_id, rows in own.items()}
    ranker = _TallyRanker(scores.runs, tallies)
    ranked = {kind: ranker.rank(kind) for kind in (PLANNED, UNPLANNED)}
    ranks = {name: rank for each in ranked.values() for name, rank in each.ranks.items()}
    groups = {name: group for each in ranked.values() for name, group in each.groups.items()}
    for run in scores.runs:
        rows, found = own[run.run_id], statistics.estimate(tallies[run.run_id])
        statuses, is_scored = rows["status"].to_pylist(), run.status == SCORED
        rebuilt = {
            "trials": len(rows),
            "passed": rows["value"].to_pylist().count(1),
            **{status: statuses.count(status) for status in (ANSWERED, LOST, PENDING)},
            **{
                name: getattr(found, name) if is_scored else None
                for name in ("score", "low", "high")
            },
            "rank": ranks.get(run.run_id),
            "group": groups.get(run.run_id),
        }
        if run.model == run.against:
            rebuilt |= {"low": None, "high": None}
        yield from _differences(run.run_id, run.model_dump(), rebuilt)
        for suite, stated in run.by_suite.items():
            mask = pc.equal(_of_scenarios(rows)["suite"], suite).fill_null(False).to_numpy()
            part = statistics.estimate(tallies[run.run_id].select(mask))
            rebuilt = {name: getattr(part, name) for name in MemberScore.model_fields}
            yield from _differences(f"{run.run_id} on {suite}", dict(stated), rebuilt)
    gaps = {
        (gap.a, gap.b): ScoreGap.of(gap)
        for each in ranked.values()
        for gap in (*each.among_models, *each.against_baselines)
    }
    if sorted(gaps) != sorted((gap.a, gap.b) for gap in scores.comparisons):
        yield f"{SCORES_FILE} does not have the comparisons that its runs call for"
        return
    for gap in scores.comparisons:
        yield from _differences(
            f"{gap.a} against {gap.b}", gap.model_dump(), dict(gaps[gap.a, gap.b])
        )


def record_faults(folder: Path, held: Scores, held_trials: pa.Table) -> Iterator[str]:
    """`held` comes from the full record, which may have gained runs since."""
    scores, trials = Scores.read(folder / SCORES_FILE), TRIALS.read(folder / TRIALS_FILE)
    if scores.plans != held.plans:
        yield "the record here has another plan; if it was amended since, go back to that commit"
        return
    runs = {run.run_id: run for run in held.runs}
    for run in scores.runs:
        if run.run_id not in runs:
            yield f"the record here has no run {run.run_id}"
            continue
        # Later runs can change a rank or a group, so those are not compared.
        rebuilt = runs[run.run_id].model_dump(exclude={"rank", "group"})
        yield from _differences(run.run_id, run.model_dump(), rebuilt)
        if not _of_run(trials, run).equals(_of_run(held_trials, run)):
            yield f"{run.run_id}: its verdicts are not those that the record gives"
    published = {run.run_id for run in scores.runs}
    for run in held.runs:
        if run.kind == PLANNED and run.answered and run.run_id not in published:
            note(f"The planned run {run.run_id} is in the record, and not in the bundle.")


class _TallyRanker(Ranker):
    """It ranks and pairs runs as a report does, knowing no more than the bundle says."""

    def __init__(self, runs: Sequence[RunScore], tallies: Mapping[str, Tally]) -> None:
        super().__init__((RunResult.model_construct(**dict(run)) for run in runs), {})
        self._tests, self._tallies = {run.run_id: run.test for run in runs}, tallies

    def _test_taken(self, run: RunResult) -> tuple[str, str]:
        return self._tests[run.run_id], ""

    def _suite_groups(self, ids: Iterable[str]) -> dict[tuple[str, str], str]:
        return {}  # The bundle states none.

    def _compare(self, pairs: Iterable[tuple[RunResult, RunResult]]) -> list[RunGap]:
        of, ids = self._tallies, ((a.run_id, b.run_id) for a, b in pairs)
        found = ({"a": a, "b": b, **asdict(statistics.compare(of[a], of[b]))} for a, b in ids)
        return adjusted([RunGap.model_construct(**each, p_holm=None) for each in found])


def _of_run(trials: pa.Table, run: RunScore) -> pa.Table:
    return trials.filter(pc.equal(trials["run_id"], run.run_id))


def _of_scenarios(rows: pa.Table) -> pa.Table:
    """The first trial of each."""
    return rows.take(np.unique(rows["scenario"], return_index=True)[1])


def _tally(rows: pa.Table) -> Tally:
    first, scenario = _of_scenarios(rows), np.unique(rows["scenario"], return_inverse=True)[1]
    codes, shares = first["stratum"], first["share"]
    values = rows["value"].fill_null(0).to_numpy()
    return Tally(
        np.bincount(scenario, values).astype(np.float64),
        np.bincount(scenario, rows["value"].is_valid().to_numpy()).astype(np.int64),
        np.unique(first["cluster"], return_inverse=True)[1],
        graded=bool((values % 1).any()),
        strata=None if codes.null_count else Strata(codes.to_numpy(), shares.to_numpy()),
    )


def _differences(what: str, stated: Mapping[str, Any], rebuilt: Mapping[str, Any]) -> Iterator[str]:
    for name, value in rebuilt.items():
        are_real = isinstance(value, float) and isinstance(stated[name], float)
        # The file has six digits, and a sum in another order has other last bits.
        if not (isclose(stated[name], value, abs_tol=1e-6) if are_real else stated[name] == value):
            yield f"{what}: {SCORES_FILE} has the {name} {stated[name]}, but it should be {value}"
