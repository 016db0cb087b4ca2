"""What a scored run shows beyond its score."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import pairwise

import numpy as np

from benchlock.core.transcript import Ending
from benchlock.core.versions import LM_EVAL
from benchlock.models import Finish
from benchlock.report import statistics
from benchlock.report.classification import classification
from benchlock.report.outcomes import Outcomes, Readings
from benchlock.report.results import (
    ERROR,
    SCORED,
    AtK,
    Count,
    Diagnostic,
    EarlierScore,
    Findings,
    Gap,
    Mean,
    Metric,
    Reliability,
    SliceScore,
)
from benchlock.report.statistics import Tally
from benchlock.report.statistics.tally import Floats, Mask
from benchlock.report.suites import outage, strata_of
from benchlock.scorers.grading import FINISHED, FORMAT, has_format, reads_transcripts
from benchlock.scorers.imported import REDUCED
from benchlock.store.derived import DIAGNOSTIC, EARLIER, FALSE_SUCCESS, MEASURE
from benchlock.store.figures import figures_key, lm_eval_scorers, recorded_figures
from benchlock.store.history import History
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Contrast, Method, own_name, suite_of
from benchlock.store.snapshot import Snapshot

# The agent suites' measures that are counts, even in a run where none is more than 1.
_COUNTS = ("turns", "commands", "diff.files", "diff.lines")


def findings(snapshot: Snapshot, run: Outcomes) -> Findings:
    method, answered = run.reported.scoring_plan.scoring.method, int(run.judged.sum())
    # Of a withheld reply, only the names of the failed checks are left.
    broken = run.malformed + sum(
        each.run_id == run.reported.id and each.failed in ([FORMAT], [FINISHED])
        for each in snapshot.history.withholdings
    )
    return Findings(
        valid_schema=Count(count=answered - broken, of=answered)
        if any(map(has_format, method.members))
        else None,
        cut_off=_cut_off(run, method),
        pairs=_pairs(run) if any(each.minimal_pairs for each in method.members) else None,
        diagnostics=dict(_diagnostics(snapshot, run)),
        measures={name: _mean(method, name, each) for name, each in run.readings[MEASURE].items()},
        failed_checks={} if run.reported.is_reference else run.counts["failed_check"],
        causes={} if run.reported.is_reference else run.counts["cause"],
        slices=list(_slices(run)),
        contrasts={name: _contrast(run, each) for name, each in sorted(method.contrasts.items())},
        reliability=_reliability(run.unvoted or run) if _has_repeats(run, method) else None,
        earlier=_if_moved(run, list(_earlier(snapshot, run))),
        graded=run.tally.graded,
        single_sample=statistics.estimate(run.unvoted.tally).score if run.unvoted else None,
        classification=classification(snapshot.store, run.unvoted or run),
        metrics=list(_metrics(snapshot, run)),
    )


def _cut_off(run: Outcomes, method: Method) -> int:
    """How many replies met the output cap, less those that were found to be whole answers."""
    if method.suites:
        whole = run.where("cause", Ending.CUT_OFF.words)
        met_cap = run.where("finish_reason", Finish.LENGTH.value)
        return int(np.where(_scored_so(run, _tells_whole), whole, met_cap).sum())
    if _tells_whole(method):
        return run.counts["cause"].get(Ending.CUT_OFF.words, 0)
    return run.counts["finish_reason"].get(Finish.LENGTH, 0)


def _tells_whole(method: Method) -> bool:
    """Whether scoring tells a whole reply at the cap from a cut one. lm-eval's does not."""
    return method.scores_at_cap and method.scorer.name != LM_EVAL


def _scored_so(run: Outcomes, test: Callable[[Method], bool]) -> Mask:
    """The trials whose own suite's method passes the test."""
    reported = run.reported
    method = reported.scoring_plan.scoring.method
    passing = [test(method.of(name)) for name in reported.scenarios.position]
    return np.repeat(passing, reported.repeats)


def _mean(method: Method, name: str, readings: Readings) -> Mean:
    values = readings.values[~np.isnan(readings.values)]
    return Mean(
        mean=values.mean() if len(values) else None,
        total=values.sum(),
        trials=len(values),
        is_flag=name not in _COUNTS and bool(np.isin(values, (0, 1)).all()),
        unclear=len(readings.values) - len(values) or None,
        judged=name == FALSE_SUCCESS and method.settles_claims and reads_transcripts(method),
    )


def _diagnostics(snapshot: Snapshot, run: Outcomes) -> Iterator[tuple[str, Diagnostic]]:
    now = run.reported.scoring_plan.scoring.method
    in_history = snapshot.history.version_of(run.reported.plan) is not None
    frozen = snapshot.history.versions[0].scoring.method if in_history else now
    for name, readings in run.readings[DIAGNOSTIC].items():
        tally, passed = run.tally_of(*_verdicts(run, readings)), int((readings.values == 1).sum())
        score = statistics.estimate(tally).score
        # With uneven repeats or losses, the share of trials is not the mean over scenarios.
        is_share = score is None or np.isclose(score * len(readings.values), passed)
        if is_share and not (tally.graded or tally.select(tally.answered > 0).strata):
            score = None
        judge = now.observed_readings.get(name, now.scorer).judge
        post_hoc = _lenient_parser(frozen, name) != _lenient_parser(now, name)
        yield (
            name,
            Diagnostic(
                count=passed, of=len(readings.values), post_hoc=post_hoc, score=score, judge=judge
            ),
        )


def _lenient_parser(method: Method, name: str) -> object:
    """The parser with its source, since a function can be rewritten under its old name."""
    if member := method.suites.get(suite_of(name)):
        return _lenient_parser(member.method, own_name(name))
    parser = method.diagnostics.get(name)
    return parser and (
        parser,
        method.source.get(parser.name.partition(":")[0]),
        method.judges.get(parser.judge or ""),
    )


def _pairs(run: Outcomes) -> Count:
    """Each repeat of a pair counts once, if both its halves were answered."""
    repeats = run.reported.repeats[0]
    pair_of_trial = (
        np.repeat(run.tally.cluster, repeats) * repeats + run.trials["repeat"].to_numpy()
    )
    paired = _scored_so(run, lambda own: own.minimal_pairs)
    right, whole = (
        np.bincount(pair_of_trial, each & paired) == 2 for each in (run.passed, run.judged)
    )
    return Count(count=int(right.sum()), of=int(whole.sum()))


def _members(run: Outcomes, name: str, value: str) -> Mask:
    mask = np.zeros(len(run.reported.scenarios), np.bool_)
    mask[run.reported.scenarios.slices.get((name, value), [])] = True
    return mask


def _slices(run: Outcomes) -> Iterator[SliceScore]:
    passes = run.per_scenario(run.passed)
    for name, value in run.reported.scenarios.slices:
        tally = run.tally.select(members := _members(run, name, value))
        found = statistics.estimate(tally)
        yield SliceScore(
            slice=name,
            value=value,
            scenarios=found.scenarios,
            passed=int(passes[members].sum()),
            answered=int(tally.answered.sum()),
            score=found.score,
            low=found.low,
            high=found.high,
            too_small=statistics.too_small(found),
        )


def _contrast(run: Outcomes, contrast: Contrast) -> Gap:
    def by_cluster(value: str) -> Tally:
        tally, members = run.tally, _members(run, contrast.slice, value)
        passed, answered = (
            np.bincount(tally.cluster, counts * members).astype(np.float64)
            for counts in (tally.passed, tally.answered)
        )
        return Tally(passed, answered.astype(np.int64), np.arange(len(passed)), tally.graded)

    found = statistics.compare(by_cluster(contrast.a), by_cluster(contrast.b))
    return Gap(a=contrast.a, b=contrast.b, **asdict(found))


def _has_repeats(run: Outcomes, method: Method) -> bool:
    """Repeats that share one verdict, such as their majority's, say nothing of pass@k."""
    reduced = run.reported.run.notes.get(REDUCED, ()) if run.reported.run else ()
    return max(run.reported.repeats) > 1 and method.scorer.options.get("score") not in reduced


def _reliability(run: Outcomes) -> Reliability:
    tally, ks = run.tally, range(1, max(run.reported.repeats) + 1)
    if tally.graded:
        scenarios = np.split(np.where(run.judged, run.values, np.nan), run.first_trials[1:])
        values = [each[~np.isnan(each)].tolist() for each in scenarios]
        best = partial(statistics.best_of_k, values, weights=tally.weights())
        worst = partial(statistics.worst_of_k, values, weights=tally.weights())
    else:
        best, worst = partial(statistics.pass_at_k, tally), partial(statistics.pass_all_k, tally)
    by_k = [AtK(k=k, pass_at_k=best(k), pass_all_k=worst(k)) for k in ks]
    ids = list(run.reported.scenarios.position)
    flaky = {
        ids[row]: Count(count=int(tally.passed[row]), of=int(tally.answered[row]))
        for row in statistics.flaky(tally)
    }
    return Reliability(**dict(by_k[-1]), flaky=flaky, by_k=by_k)


def _if_moved(run: Outcomes, earlier: list[EarlierScore]) -> list[EarlierScore]:
    """A coded baseline shows its earlier scores only if one of its verdicts has changed."""
    has_moved = any(
        each.now_pass or each.now_fail or each.now_higher or each.now_lower for each in earlier
    )
    return earlier if has_moved or not run.reported.is_code else []


def _earlier(snapshot: Snapshot, run: Outcomes) -> Iterator[EarlierScore]:
    numbers = list(snapshot.earlier_versions(run.reported))
    versions = [_verdicts_then(snapshot.history, run, number) for number in numbers]
    unread = run.withheld(snapshot.history)
    steps = pairwise([*versions, (run.values, run.judged)])
    for number, ((values, judged), (then, then_judged)) in zip(numbers, steps, strict=True):
        passed, then_passed = values == 1, then == 1
        unflipped = judged & then_judged & (passed == then_passed)
        plan = snapshot.history.versions[number]
        limit = plan.scoring.loss_limit(len(judged))
        # An amendment may have changed the weights.
        strata = strata_of(plan.scoring.method, snapshot.store.scenarios(plan))
        tally = replace(run.tally_of(values, judged), strata=strata)
        had_score = (
            judged.any() and (~run.judged).sum() <= limit and (judged | unread)[run.judged].all()
        )
        had_score = had_score and not outage(run, plan.scoring, ~run.judged)
        yield EarlierScore(
            version=number,
            status=SCORED if had_score else ERROR,
            passed=int(passed.sum()),
            answered=int(judged.sum()),
            score=statistics.estimate(tally).score if had_score else None,
            now_pass=_named(run, judged & ~passed & then_passed),
            now_fail=_named(run, passed & then_judged & ~then_passed),
            now_higher=_named(run, unflipped & (then > values)),
            now_lower=_named(run, unflipped & (then < values)),
        )


def _verdicts_then(history: History, run: Outcomes, number: int) -> tuple[Floats, Mask]:
    """Under an earlier version, whose votes had their own winners."""
    values, judged = _verdicts(run, run.readings[EARLIER].get(str(number)))
    method, reported = history.versions[number].scoring.method, run.reported
    if not any(each.vote for each in method.members):
        return values, judged
    voted = values.copy()
    for name, first, size in zip(
        reported.scenarios.position, run.first_trials.tolist(), reported.repeats, strict=True
    ):
        places = [place for place in range(first, first + size) if judged[place]]
        winner = history.amendments[number].winner(reported.id, name, places)
        if winner is not None:
            voted[places] = values[winner]
        elif method.of(name).vote and run.deciders is not None:  # It was answered afterwards.
            voted[places] = values[run.deciders[places]]
    return voted, judged


def _verdicts(run: Outcomes, readings: Readings | None) -> tuple[Floats, Mask]:
    """Each trial's value in another reading, and whether it was judged at all."""
    values, judged = np.zeros(len(run.trials)), np.zeros(len(run.trials), np.bool_)
    if readings:
        values[readings.trials], judged[readings.trials] = readings.values, True
    return values, judged


def _named(run: Outcomes, trials: Mask) -> list[tuple[str, int]]:
    return list(rows_of(run.trials.filter(trials), "scenario_id", "repeat"))


def _metrics(snapshot: Snapshot, run: Outcomes) -> Iterator[Metric]:
    """lm-eval's own figures for the run, from the record."""
    for suite, scorer in lm_eval_scorers(run.reported.scoring_plan.scoring.method).items():
        key = figures_key(run.reported.id, int(run.judged.sum()), scorer)
        headlines = scorer.options["headlines"]
        for task, name, value in recorded_figures(snapshot.observer_runs).get(key, ()):
            scored_by = {headlines[task]} if task in headlines else {*headlines.values()}
            # With repeats, lm-eval's figure is of the first reply, and the score of them all.
            is_score = scored_by == {name} and "repeats" not in scorer.options
            yield Metric(suite=suite, task=task, name=name, value=value, is_score=is_score)
