"""How a score is shared among suites and tasks, and what each suite of a battery scored."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from benchlock.core.versions import LM_EVAL
from benchlock.core.wording import counted, listed
from benchlock.report import statistics
from benchlock.report.results import SuiteScore
from benchlock.report.statistics.tally import Mask, Strata
from benchlock.store.plan import SUITE, TASK, Method, Plan, Scoring, in_suite
from benchlock.store.records import LOST
from benchlock.store.scenarios import LABEL_COLUMNS, Scenarios
from benchlock.store.snapshot import ReportedRun, Snapshot

if TYPE_CHECKING:
    from benchlock.report.outcomes import Outcomes


def strata_of(method: Method, scenarios: Scenarios) -> Strata | None:
    """None where every scenario counts the same."""
    if not (method.suites or method.weights):
        return None
    codes, shares = np.zeros(len(scenarios), np.int64), np.zeros(len(scenarios))
    for code, (_, rows, share) in enumerate(_parts(method, scenarios), 1):
        codes[rows], shares[rows] = code, share
    return Strata(codes, shares)


def _parts(method: Method, scenarios: Scenarios) -> Iterator[tuple[str, list[int], float]]:
    """The name, the scenarios and the weight of each stratum."""
    if not method.suites:
        yield from _tasks(method, scenarios, TASK)
    for suite, rows in _suites(method, scenarios):
        member = method.suites[suite]
        tasks = _tasks(member.method, scenarios, in_suite(suite, TASK))
        yield from ((in_suite(suite, name), own, member.weight * w) for name, own, w in tasks)
        if not tasks:
            yield suite, rows, member.weight


def _tasks(method: Method, scenarios: Scenarios, key: str) -> list[tuple[str, list[int], float]]:
    """A sample may lack some. The rest then share their suite's weight."""
    present = [name for name in sorted(method.weights) if (key, name) in scenarios.slices]
    total = sum(method.weights[name] for name in present)
    return [(name, scenarios.slices[key, name], method.weights[name] / total) for name in present]


def _suites(method: Method, scenarios: Scenarios) -> list[tuple[str, list[int]]]:
    """Those that were asked, in the experiment's order."""
    found = ((name, scenarios.slices.get((SUITE, name))) for name in method.suites)
    return sorted(((name, rows) for name, rows in found if rows), key=lambda each: each[1][0])


def _mask(run: "Outcomes", rows: Sequence[int]) -> Mask:
    mask = np.zeros(len(run.reported.scenarios), np.bool_)
    mask[rows] = True
    return mask


def outage(run: "Outcomes", scoring: Scoring, lost: Mask) -> str | None:
    """Why these losses leave no score, though the run as a whole may be within its limit."""
    if not lost.any():
        return None
    losses, trials = run.per_scenario(lost), np.asarray(run.reported.repeats)
    scenarios = run.reported.scenarios
    for name, rows in _suites(scoring.method, scenarios):
        count, of = int(losses[rows].sum()), int(trials[rows].sum())
        if count > (limit := scoring.loss_limit(of)):
            return f"{name} lost {count} of its {of} trials, past its limit of {limit}"
    for name, rows, _ in _parts(scoring.method, scenarios):
        if 2 * (count := int(losses[rows].sum())) > (of := int(trials[rows].sum())):
            return f"{name} lost {count} of its {of} trials, which is most of them"
    return None


def absence(run: "Outcomes") -> str | None:
    """Why a run covers only some of a battery's suites."""
    reported = run.reported
    method = reported.scoring_plan.scoring.method
    asked = dict(_suites(method, reported.scenarios))
    if missing := sorted(method.suites.keys() - asked.keys()):
        return f"there is no mean without {listed(missing)}"
    lacking = [name for name in asked if reported.model not in method.suites[name].method.baselines]
    if reported.is_baseline and lacking:
        return f"this baseline does not apply to {listed(lacking)}, so it has no mean"
    return None


def scored_on(reported: ReportedRun) -> Iterator[tuple[str, str]]:
    """What a reader needs before setting a score beside one from elsewhere."""
    method, scenarios = reported.scoring_plan.scoring.method, reported.scenarios
    if method.scorer.name == LM_EVAL:
        name = method.scorer.options["recipe"]["name"]
        yield name, ", ".join([counted(len(scenarios), "case"), *_lm_eval_setup(method)])
    for name, rows in _suites(method, scenarios):
        own = method.suites[name].method
        if own.scorer.name == LM_EVAL:
            setup = list(_lm_eval_setup(own))
        else:
            [first] = scenarios.pick([scenarios.column("scenario_id")[rows[0]].as_py()])
            setup = [own.scorer.name, *[f"{len(first.fewshot)}-shot"] * bool(first.fewshot)]
            setup += [f"{own.vote} vote"] * bool(own.vote)
        yield name, ", ".join([counted(len(rows), "case"), *setup])


def _lm_eval_setup(method: Method) -> Iterator[str]:
    options, recipe = method.scorer.options, method.scorer.options["recipe"]
    yield listed(sorted({*options["headlines"].values()}), 3, " or ")
    if shots := options.get("shots"):
        yield f"{' or '.join(map(str, shots))}-shot"
    if recipe.get("apply_chat_template"):
        yield "chat template"
    if limit := recipe.get("limit"):
        yield f"limit {limit:,}"
    if recipe.get("data") is not None:
        yield "local data"
    if left_out := len(options.get("left_out", ())):
        tasks = len(options["headlines"])
        yield f"{tasks} of its {tasks + left_out} tasks"


def _is_amended(snapshot: Snapshot, reported: ReportedRun, suite: str, rows: list[int]) -> bool:
    def scoring(plan: Plan) -> object:
        labels = snapshot.store.scenarios(plan).table.select(LABEL_COLUMNS).take(rows)
        return plan.scoring.method.suites[suite].method, labels

    earlier = snapshot.earlier_versions(reported).values()
    return any(scoring(each) != scoring(reported.scoring_plan) for each in earlier)


def suite_scores(snapshot: Snapshot, run: "Outcomes", is_sound: bool) -> Iterator[SuiteScore]:
    """A suite that is finished and within the loss limit has its score, whatever the others do."""
    scoring = run.reported.scoring_plan.scoring
    if not (suites := _suites(scoring.method, run.reported.scenarios)):
        return
    total, lost = (
        sum(each.weight for each in scoring.method.suites.values()),
        run.where("status", LOST),
    )
    for name, rows in suites:
        own = np.repeat(mask := _mask(run, rows), run.reported.repeats)
        is_done = (run.judged | lost)[own].all() and not outage(run, scoring, lost & own)
        found = statistics.estimate(run.tally.select(mask)) if is_sound and is_done else None
        yield SuiteScore(
            suite=name,
            weight=scoring.method.suites[name].weight / total,
            trials=int(own.sum()),
            answered=int(run.judged[own].sum()),
            passed=int(run.passed[own].sum()),
            lost=int(lost[own].sum()),
            score=found.score if found else None,
            low=found.low if found else None,
            high=found.high if found else None,
            judge=scoring.method.suites[name].method.scorer.judge,
            amended=_is_amended(snapshot, run.reported, name, rows),
        )


def suite_groups(runs: Sequence["Outcomes"]) -> dict[tuple[str, str], str]:
    """By run and suite, letters that two runs share if that suite cannot tell them apart.

    Every pair of these runs on every suite is one family of tests.
    """
    first = runs[0].reported
    suites = _suites(first.scoring_plan.scoring.method, first.scenarios) if runs[1:] else []
    tallies = {
        name: {run.reported.id: run.tally.select(_mask(run, rows)) for run in runs}
        for name, rows in suites
    }
    tests = {
        (name, a, b): p
        for name, own in tallies.items()
        for a, b in combinations(own, 2)
        if (p := statistics.compare(own[a], own[b]).p) is not None
    }
    adjusted = zip(tests, statistics.holm(list(tests.values())), strict=True)
    real = [test for test, p in adjusted if p <= statistics.ALPHA]
    groups: dict[tuple[str, str], str] = {}
    for name, own in tallies.items():
        scores = {run_id: statistics.estimate(each).score or 0 for run_id, each in own.items()}
        best_first = sorted(own, key=lambda run_id: -round(scores[run_id], 9))
        letters = statistics.tied_groups(best_first, [(a, b) for on, a, b in real if on == name])
        groups |= {(run_id, name): each for run_id, each in letters.items()}
    return groups
