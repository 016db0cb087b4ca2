"""Each run's trials as arrays, read back from the derived tables."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchlock.analysis.statistics import Tally
from benchlock.analysis.statistics.tally import Ints, Mask
from benchlock.scorers.grading import is_about_form
from benchlock.store.derived import ANSWERS, CHECKS, MEASURES, VERDICTS
from benchlock.store.history import History
from benchlock.store.parquet import rows_of
from benchlock.store.snapshot import ReportedRun, Snapshot


@dataclass
class Outcomes:
    reported: ReportedRun
    trials: pa.Table
    """Verdicts, with how each trial ended, in the entrant's order."""
    measures: pa.Table
    failed_checks: Counter[str] = field(default_factory=Counter)
    malformed: int = 0
    """Readable replies that broke the format or did not finish."""

    @cached_property
    def passed(self) -> Mask:
        return _mask(self.trials["passed"])

    @cached_property
    def judged(self) -> Mask:
        return _mask(self.trials["passed"].is_valid())

    @cached_property
    def tally(self) -> Tally:
        return self.tally_of(self.passed, self.judged)

    def tally_of(self, passed: Mask, judged: Mask) -> Tally:
        return Tally(
            self.per_scenario(passed), self.per_scenario(judged), self.reported.scenarios.clusters
        )

    def per_scenario(self, trials: Mask) -> Ints:
        counts: Ints = np.add.reduceat(trials.astype(np.int64), self.first_trials)
        return counts

    @cached_property
    def first_trials(self) -> Ints:
        repeats = np.asarray(self.reported.repeats, np.int64)
        return np.cumsum(repeats) - repeats

    def withheld(self, history: History) -> Mask:
        mask = np.zeros(len(self.trials), np.bool_)
        for run_id, scenario_id, repeat in history.withheld:
            if run_id == self.reported.id:
                mask[self.first_trials[self.reported.scenarios.position[scenario_id]] + repeat] = (
                    True
                )
        return mask

    def where(self, column: str, value: str) -> Mask:
        return _mask(pc.equal(self.trials[column], value))

    def counts(self, column: str) -> dict[str, int]:
        """Each value of a text column, the commonest first."""
        found = pc.value_counts(self.trials[column].drop_null()).to_pylist()
        return commonest_first({each["values"]: each["counts"] for each in found})


def read_outcomes(snapshot: Snapshot) -> list[Outcomes]:
    store = snapshot.store
    trials = VERDICTS.read(store.table(VERDICTS))
    endings = ANSWERS.read(store.table(ANSWERS), "finish_reason", "loss")
    for name in endings.column_names:
        trials = trials.append_column(name, endings[name])
    failed: defaultdict[str, Counter[str]] = defaultdict(Counter)
    malformed: Counter[str] = Counter()
    columns = ("run_id", "name", "expected")
    for batch in CHECKS.batches(store.table(CHECKS), *columns, "passed"):
        for run_id, name, expected in rows_of(batch.filter(pc.invert(batch["passed"])), *columns):
            failed[run_id][name] += 1
            malformed[run_id] += is_about_form(name, expected, has_agents=False)
    measures = MEASURES.read(store.table(MEASURES))
    outcomes, start = [], 0
    for reported in snapshot.reported_runs:
        own = trials.slice(start, sum(reported.repeats))
        own_measures = measures.filter(pc.equal(measures["run_id"], reported.id))
        outcomes.append(
            Outcomes(reported, own, own_measures, failed[reported.id], malformed[reported.id])
        )
        start += len(own)
    return outcomes


def commonest_first(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _mask(column: pa.ChunkedArray) -> Mask:
    mask: Mask = column.fill_null(False).to_numpy()
    return mask
