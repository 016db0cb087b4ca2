"""Which runs are ranked together, and the tests among them and against the baselines."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations

from benchlock.report import statistics
from benchlock.report.comparisons import adjusted, compare_pair, is_significant
from benchlock.report.outcomes import Outcomes
from benchlock.report.results import SCORED, RunGap, RunResult
from benchlock.report.suites import suite_groups
from benchlock.store.plan import ORACLE
from benchlock.store.run_names import grouped
from benchlock.store.runs import PLANNED

# Every further run takes power from all the tests, and a gate adds runs without end.
MOST_UNPLANNED = 24


@dataclass
class Ranked:
    rankings: list[list[str]] = field(default_factory=list)
    ranks: dict[str, int] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    suite_groups: dict[tuple[str, str], str] = field(default_factory=dict)
    among_models: list[RunGap] = field(default_factory=list)
    against_baselines: list[RunGap] = field(default_factory=list)

    def placed(self, run: RunResult) -> RunResult:
        place = {"rank": self.ranks.get(run.run_id), "group": self.groups.get(run.run_id)}
        suites = [
            each.model_copy(update={"group": self.suite_groups.get((run.run_id, each.suite))})
            for each in run.suites
        ]
        return run.model_copy(update={**place, "suites": suites})


class Ranker:
    def __init__(
        self,
        runs: Iterable[RunResult],
        outcomes: Mapping[str, Outcomes],
        known: Iterable[RunGap] = (),
    ) -> None:
        """`runs` are of both kinds, the oldest first. A `known` pair is not tested again."""
        self._scored = [run for run in runs if run.status == SCORED]
        self._outcomes = outcomes
        self._known = {(gap.a, gap.b): gap for gap in known}

    def rank(self, kind: str) -> Ranked:
        """Models within a condition are one family of tests, and conditions are another."""
        ranked = Ranked()
        latest_first = [run for run in self._scored[::-1] if run.kind == kind and not run.baseline]
        for alike in grouped(latest_first, self._test_taken):
            runs = sorted(alike if kind == PLANNED else alike[:MOST_UNPLANNED], key=best_first)
            for rivals in grouped(runs, lambda run: run.condition):
                self._add_ranking(ranked, rivals)
            ranked.among_models += self._compare(
                (a, b)
                for a, b in combinations(runs, 2)
                if a.model == b.model and a.condition != b.condition
            )
        return ranked

    def _add_ranking(self, ranked: Ranked, runs: list[RunResult]) -> None:
        ids, scores = [run.run_id for run in runs], [_rounded(run) for run in runs]
        gaps = self._compare(combinations(runs, 2))
        apart = [(gap.a, gap.b) for gap in gaps if is_significant(gap)]
        ranked.rankings.append(ids)
        ranked.ranks |= {run.run_id: scores.index(_rounded(run)) + 1 for run in runs}
        ranked.groups |= statistics.tied_groups(ids, apart) if gaps else {}
        ranked.suite_groups |= self._suite_groups(ids)
        ranked.among_models += gaps
        for baseline in self._baselines_of(runs[0]):
            ranked.against_baselines += self._compare((run, baseline) for run in runs)

    def _baselines_of(self, model: RunResult) -> list[RunResult]:
        """Best first. Of several with one name, the planned one counts, or else the latest."""
        fitting = (
            run
            for run in self._scored
            if run.baseline
            and run.model != ORACLE
            and run.kind in (PLANNED, model.kind)
            and self._test_taken(run) == self._test_taken(model)
        )
        by_name = {run.model: run for run in sorted(fitting, key=lambda run: run.kind == PLANNED)}
        return sorted(by_name.values(), key=best_first)

    def _test_taken(self, run: RunResult) -> tuple[str, str]:
        return self._outcomes[run.run_id].reported.test_taken

    def _suite_groups(self, ids: Iterable[str]) -> dict[tuple[str, str], str]:
        return suite_groups([self._outcomes[each] for each in ids])

    def _compare(self, pairs: Iterable[tuple[RunResult, RunResult]]) -> list[RunGap]:
        of, ids = self._outcomes, ((a.run_id, b.run_id) for a, b in pairs)
        return adjusted([self._known.get((a, b)) or compare_pair(of[a], of[b]) for a, b in ids])


def best_first(run: RunResult) -> tuple[object, ...]:
    return run.baseline, run.condition, run.score is None, -(run.score or 0), run.model


def _rounded(run: RunResult) -> float:
    """Equal scores can differ in a float's last bits."""
    return round(run.score or 0, 9)
