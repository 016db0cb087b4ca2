"""Each run's trials as arrays, which DuckDB joins and counts from the derived tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchlock.core.errors import DamagedError
from benchlock.core.files import shown
from benchlock.core.reply import TrialKey
from benchlock.report.statistics import Tally
from benchlock.report.statistics.tally import Floats, Ints, Mask, Strata
from benchlock.report.suites import strata_of
from benchlock.scorers.grading import FINISHED, FORMAT, is_about_form
from benchlock.store.derived import ANSWERS, CHECKS, MEASURES, VERDICTS
from benchlock.store.history import History
from benchlock.store.parquet import joining, rows_of
from benchlock.store.snapshot import ReportedRun, Snapshot
from benchlock.store.store import Store

_COUNTS = """
    WITH alike AS (
        SELECT run, status, cause, scorer_fault, finish_reason, loss, count(*) AS times
        FROM trials GROUP BY ALL
    ), cells AS (
        UNPIVOT alike ON COLUMNS(* EXCLUDE (run, times)) INTO NAME field VALUE cell
    )
    SELECT run_id, field, cell, sum(times)::BIGINT AS total
    FROM (
        SELECT run_id, times, field, cell FROM cells JOIN runs USING (run)
        UNION ALL SELECT run_id, times, 'failed_check', name FROM failed
    )
    GROUP BY ALL
    ORDER BY total DESC, cell
"""
_FORM_CHECKS = f"""
    SELECT run_id, name, expected, sum(times)::BIGINT FROM failed
    WHERE name IN ('{FORMAT}', '{FINISHED}')
    GROUP BY ALL
"""
# NumPy sums these values, in the trials' order. Another order could change a mean's last digit.
_READINGS = """
    SELECT run_id, kind, name, list(first_trial + repeat) AS trials,
        list(coalesce(value, 'nan'::DOUBLE)) AS "values"
    FROM measures JOIN places USING (run_id, scenario_id)
    GROUP BY ALL
    ORDER BY name
"""


class Readings(NamedTuple):
    """One measure, on the trials that have it."""

    trials: Ints
    """Their places among the run's trials."""
    values: Floats
    """NaN where a measure is null."""


@dataclass
class Outcomes:
    reported: ReportedRun
    trials: pa.Table
    """Verdicts, with how each trial ended, in the plan's order of scenarios and then by repeat."""
    counts: defaultdict[str, dict[str, int]]
    """For each text column, and for `failed_check`, how often each value occurs, most first."""
    readings: defaultdict[str, dict[str, Readings]]
    """By kind, and then by name."""
    malformed: int = 0
    """Readable replies that broke the format or did not finish."""
    unvoted: "Outcomes | None" = None
    """Where a vote gave the verdicts: the same run with each repeat's own."""
    deciders: Ints | None = None
    """For each trial, the place of the one whose verdict the vote gave it."""
    in_open_vote: Mask | None = None
    """The trials of each vote that its missing repeats could still turn."""

    @cached_property
    def passed(self) -> Mask:
        return _mask(self.trials["passed"])

    @cached_property
    def judged(self) -> Mask:
        return _mask(self.trials["passed"].is_valid())

    @property
    def settled(self) -> Mask:
        """The trials whose verdict stands, whatever the missing ones would say."""
        return self.judged if self.in_open_vote is None else self.judged & ~self.in_open_vote

    @cached_property
    def values(self) -> Floats:
        """From 0 to 1, and 0 where there is no verdict."""
        values: Floats = self.trials["value"].fill_null(0).to_numpy()
        return values

    @cached_property
    def tally(self) -> Tally:
        return self.tally_of(self.values, self.judged)

    def tally_of(self, values: Floats, judged: Mask) -> Tally:
        sums, clusters = (
            np.add.reduceat(values, self.first_trials),
            self.reported.scenarios.clusters,
        )
        graded = bool((values % 1).any())
        return Tally(sums, self.per_scenario(judged), clusters, graded, self._strata)

    @cached_property
    def _strata(self) -> Strata | None:
        return strata_of(self.reported.scoring_plan.scoring.method, self.reported.scenarios)

    def with_values(self, values: Floats, judged: Mask) -> "Outcomes":
        """The same run, had it these verdicts."""
        trials = self.trials.drop_columns(["passed", "value"])
        for name, column in (("passed", values == 1), ("value", values)):
            trials = trials.append_column(name, pa.array(column, mask=~judged))
        return replace(self, trials=trials)

    def supposing(self, missing_pass: bool, counts: Mask) -> "Outcomes":
        """The trials that count, had the missing ones all passed or all failed."""
        return self.with_values(np.where(self.settled, self.values, missing_pass), counts)

    def per_scenario(self, trials: Mask) -> Ints:
        counts: Ints = np.add.reduceat(trials.astype(np.int64), self.first_trials)
        return counts

    @cached_property
    def first_trials(self) -> Ints:
        return _first_trials(self.reported)

    def withheld(self, history: History) -> Mask:
        mask, position = np.zeros(len(self.trials), np.bool_), self.reported.scenarios.position
        for key in history.withheld:
            if key.run_id == self.reported.id:
                mask[self.first_trials[position[key.scenario_id]] + key.repeat] = True
        return mask

    def where(self, column: str, value: str) -> Mask:
        return _mask(pc.equal(self.trials[column], value))


def read_outcomes(snapshot: Snapshot) -> list[Outcomes]:
    store, runs = snapshot.store, snapshot.reported_runs
    if not runs:
        return []
    run_ids = pa.array([run.id for run in runs])
    trials, measures = _trials(store, run_ids), store.read(MEASURES)
    sizes = [sum(run.repeats) for run in runs]
    if not np.array_equal(trials["run"], np.repeat(np.arange(len(runs), dtype=np.int32), sizes)):
        raise DamagedError(f"{shown(store.derived)} does not hold each trial once: delete it")
    outcomes = _by_run(runs, trials)
    measured = {runs[0].id, *measures["run_id"].unique().to_pylist()}
    with joining(
        runs=pa.table({"run": np.arange(len(runs)), "run_id": run_ids}),
        trials=trials,
        places=pa.concat_tables(_places(run) for run in runs if run.id in measured),
        failed=_failed_checks(store),
        measures=measures,
    ) as database:
        for run_id, column, value, times in database.sql(_COUNTS).fetchall():
            outcomes[run_id].counts[column][value] = times
        for run_id, name, expected, times in database.sql(_FORM_CHECKS).fetchall():
            outcomes[run_id].malformed += times * is_about_form(name, expected)
        readings = database.sql(_READINGS).to_arrow_table()
    for row, (run_id, kind, name) in enumerate(rows_of(readings, "run_id", "kind", "name")):
        places, values = (readings[column][row].values.to_numpy() for column in Readings._fields)
        order = places.argsort()
        outcomes[run_id].readings[kind][name] = Readings(places[order], values[order])
    return [_voted(store, snapshot.history, run) for run in outcomes.values()]


def _voted(store: Store, history: History, run: Outcomes) -> Outcomes:
    method = run.reported.scoring_plan.scoring.method
    if max(run.reported.repeats) == 1 or not any(each.vote for each in method.members):
        return run
    from benchlock.report.votes import Ballot, votes

    chunks = ANSWERS.chunks(store.table(ANSWERS), "run_id", "answer")
    own = (chunk.filter(pc.equal(chunk["run_id"], run.reported.id)) for chunk in chunks)
    answers = (answer for chunk in own for answer in chunk["answer"].to_pylist())
    trials = zip(rows_of(run.trials, "scenario_id", "cause", "passed"), answers, strict=True)
    ballots = (
        Ballot(place, scenario_id, answer, cause, passed)
        for place, ((scenario_id, cause, passed), answer) in enumerate(trials)
        if passed is not None
    )
    deciders, is_open = np.arange(len(run.trials)), np.zeros(len(run.trials), np.bool_)
    missing = np.repeat(run.per_scenario(~run.judged), run.reported.repeats)
    for vote in votes(method, ballots, history, run.reported.id):
        places = [each.place for each in vote.ballots]
        *_, second, first = sorted([0, 0, *map(len, vote.camps)])
        deciders[places], is_open[places] = vote.winner, missing[places] >= max(first - second, 1)
    voted = run.with_values(run.values[deciders], run.judged)
    return replace(voted, unvoted=run, deciders=deciders, in_open_vote=is_open)


def judged_answers(store: Store, *columns: str) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each chunk of the answers, with these columns or all, beside its verdicts."""
    keys = TrialKey._fields
    chunks = ANSWERS.chunks(store.table(ANSWERS), *(columns and (*keys, *columns)))
    for answers, verdicts in zip_longest(chunks, VERDICTS.chunks(store.table(VERDICTS))):
        if not (verdicts and answers and all(verdicts[name] == answers[name] for name in keys)):
            raise DamagedError(f"{shown(store.derived)} does not hold each trial once: delete it")
        yield answers, verdicts


def _trials(store: Store, run_ids: pa.Array) -> pa.Table:
    """A number stands for each run's long id."""
    parts = []
    for ended, verdicts in judged_answers(store, "status", "finish_reason", "loss"):
        is_as_ended = pc.equal(ended["status"], verdicts["status"])
        cells = dict(zip(verdicts.column_names, verdicts.columns, strict=True))
        cells["run"] = pc.index_in(cells.pop("run_id"), run_ids)
        cells["loss"] = pc.if_else(is_as_ended, ended["loss"], verdicts["cause"])
        parts.append(pa.table(cells | {"finish_reason": ended["finish_reason"]}))
    return pa.concat_tables(parts)


def _failed_checks(store: Store) -> pa.Table:
    """Counted chunk by chunk. What was `expected` is kept only where it may tell of the form."""
    keys, parts = ["run_id", "name", "expected"], []
    empty = CHECKS.schema.empty_table().select([*keys, "passed"])
    for chunk in chain([empty], CHECKS.chunks(store.table(CHECKS), *keys, "passed")):
        run_id, name, expected, _ = chunk.filter(pc.invert(chunk["passed"])).columns
        expected = pc.if_else(pc.is_in(name, pa.array([FORMAT, FINISHED])), expected, None)
        alike = pa.table([run_id, name, expected], keys).group_by(keys, use_threads=False)
        parts.append(alike.aggregate([([], "count_all")]).rename_columns([*keys, "times"]))
    return pa.concat_tables(parts)


def _places(run: ReportedRun) -> pa.Table:
    """Where each scenario's trials begin among those of its run."""
    ids = run.scenarios.column("scenario_id")
    return pa.table(
        {
            "run_id": pa.repeat(run.id, len(ids)),
            "scenario_id": ids,
            "first_trial": _first_trials(run),
        }
    )


def _first_trials(run: ReportedRun) -> Ints:
    repeats = np.asarray(run.repeats, np.int64)
    return np.cumsum(repeats) - repeats


def _by_run(runs: Sequence[ReportedRun], trials: pa.Table) -> dict[str, Outcomes]:
    outcomes, start = {}, 0
    for run in runs:
        own = trials.slice(start, sum(run.repeats))
        outcomes[run.id] = Outcomes(run, own, defaultdict(dict), defaultdict(dict))
        start += len(own)
    return outcomes


def _mask(column: pa.ChunkedArray) -> Mask:
    mask: Mask = column.fill_null(False).to_numpy()
    return mask
