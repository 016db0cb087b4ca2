"""What the paired tests allow one to say, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from benchlock.core.wording import counted, p_value, percent, points
from benchlock.report.comparisons import is_significant, is_tie_after_holm, is_worse
from benchlock.report.pages.numbers import interval
from benchlock.report.results import ERROR, Results, RunGap, RunResult
from benchlock.store.runs import NO_CONDITION, PLANNED

_NAMES_LISTED = 4


def verdict(gap: RunGap) -> str:
    """How the gap's first run did against its second, in a word or two."""
    if is_significant(gap):
        return "worse" if is_worse(gap) else "better"
    if gap.clusters:
        return f"tie: {counted(gap.clusters, 'cluster')}"
    return "no test" if gap.p is None else "tie after Holm" if is_tie_after_holm(gap) else "tie"


def about_clusters(gap: RunGap, a: str, b: str) -> str:
    """Why a gap that has `clusters` is a tie. `a` and `b` name its runs."""
    return (
        f"{a} does better than {b} on {counted(gap.wins, 'scenario')} and worse on {gap.losses}, "
        f"but these lie in {counted(gap.clusters or 0, 'cluster')}, "
        "and the test counts each cluster once."
    )


def fallen(results: Results) -> dict[str, RunGap]:
    """By planned run, the gap of its latest scored rerun, where that is really worse."""
    latest = {gap.b: gap for gap in results.rerun_comparisons}
    return {planned: gap for planned, gap in latest.items() if is_worse(gap)}


def alarms(results: Results) -> Iterator[str]:
    """What the latest reruns say that the planned scores do not."""
    runs = results.by_id
    for gap in fallen(results).values():
        rerun, planned = runs[gap.a], runs[gap.b]
        yield (
            f"{planned.label} got worse: from {percent(planned.score)} in its planned run to "
            f"{percent(rerun.score)} in {rerun.tag} "
            f"({points(gap.difference)} points, Holm p {p_value(gap.p_holm)})."
        )
    latest = {run.rerun_of: run for run in results.unplanned if run.rerun_of}
    for run in (each for each in latest.values() if each.status == ERROR):
        yield f"The latest rerun of {run.cell} ended in Error, and has no score."


def leading_rankings(results: Results, kind: str) -> dict[str, list[RunResult]]:
    """By condition, the latest ranking. One of a pilot leads only if none is of the whole suite."""
    runs = results.by_id
    rankings = [
        [runs[name] for name in ids] for ids in results.rankings if runs[ids[0]].kind == kind
    ]
    latest: dict[str, list[RunResult]] = {}
    for ranking in [each for each in rankings if each[0].is_whole] or rankings:
        latest.setdefault(ranking[0].condition, ranking)
    return latest


def incomparable(results: Results, kind: str) -> list[RunResult]:
    """The ranked runs that took another test than the leading ones of their condition."""
    leading = leading_rankings(results, kind)
    ids = {run.run_id for ranking in leading.values() for run in ranking}
    return [run for run in results.runs if run.kind == kind and run.rank and run.run_id not in ids]


def conclusions(results: Results, kind: str) -> list[str]:
    """A paragraph for each ranking of the planned runs, or of the latest unplanned ones."""
    runs = results.by_id
    paragraphs = []
    for condition, ranking in leading_rankings(results, kind).items():
        opening = f"Under {condition}: " * (condition != NO_CONDITION)
        sentences = [
            *_about_part(ranking[0]),
            *_among_models(ranking, results),
            *_against_baseline(ranking, results),
            *_about_reruns(ranking, results),
            *_about_labels(ranking, results),
        ]
        paragraphs.append(opening + " ".join(sentences))
    gaps = results.comparisons if kind == PLANNED else results.unplanned_comparisons
    between = [gap for gap in gaps if runs[gap.a].condition != runs[gap.b].condition]
    return paragraphs + [_between_conditions(between, runs)] * bool(between)


def _about_part(run: RunResult) -> Iterator[str]:
    if not run.is_whole:
        part = "a pilot" if run.reason == "pilot" else "a subset"
        yield f"This is only {part if run.subset else 'the development set'}, not the whole suite."


def _about_reruns(ranking: Sequence[RunResult], results: Results) -> Iterator[str]:
    names, runs = _names(ranking, results), results.by_id
    falls = [gap for planned, gap in fallen(results).items() if planned in names]
    said = [
        f"{names[gap.b]} {'' if place else 'has since fallen '}to {percent(runs[gap.a].score)}"
        for place, gap in enumerate(falls)
    ]
    if said:
        yield f"But {_joined(said, most=len(said))}."
    gaps = results.rerun_comparisons
    if worse := [names[gap.a] for gap in gaps if gap.a in names and is_worse(gap)]:
        yield f"{_joined(worse)} {'are' if worse[1:] else 'is'} worse than the planned run."


def _about_labels(ranking: Sequence[RunResult], results: Results) -> Iterator[str]:
    names = _names(ranking, results)
    scores = [
        f"{names[run.run_id]} {percent(run.corrected.value)}"
        for run in (results.labels.runs if results.labels else ())
        if run.run_id in names and run.corrected and run.reading is None
    ]
    if scores:
        yield f"Corrected by people's labels: {_joined(scores)}."


def _among_models(ranking: Sequence[RunResult], results: Results) -> Iterator[str]:
    (top, *others), names = ranking, _names(ranking, results)
    gaps = [gap for gap in results.gaps if gap.a in names and gap.b in names and gap.p is not None]
    score = f"{names[top.run_id]} scores {percent(top.score)}" + " as judged" * bool(top.judge)
    if not gaps:
        yield (
            score + f" (95% interval: {interval(top.low, top.high)})" * (top.low is not None) + "."
        )
        yield from ["There is too little to test it against the others."] * bool(others)
    elif not any(map(is_significant, gaps)):
        yield (
            f"No gap between {_joined(list(names.values()))} holds once all {len(gaps)} pairs "
            "are counted."
            if any(map(is_tie_after_holm, gaps))
            else f"{_joined(list(names.values()))} cannot be told apart."
        )
    else:
        yield f"{score}, the top score."
        own = [gap for gap in gaps if gap.a == top.run_id]
        if beaten := [names[gap.b] for gap in own if _wins(gap)]:
            yield f"It is better than {_joined(beaten)}."
        if tied := [names[gap.b] for gap in own if not is_significant(gap)]:
            yield f"It cannot be told apart from {_joined(tied)}."
    if clustered := next((gap for gap in gaps if gap.clusters), None):
        yield about_clusters(clustered, names[clustered.a], names[clustered.b])


def _against_baseline(ranking: Sequence[RunResult], results: Results) -> Iterator[str]:
    names = _names(ranking, results)
    gaps = [gap for gap in results.baseline_comparisons if gap.a in names and gap.p is not None]
    if not gaps:
        return
    best = next(run for run in results.runs if run.run_id == gaps[0].b)
    baseline = f"the best trivial baseline, {best.model} ({percent(best.score)})"
    gaps = [gap for gap in gaps if gap.b == best.run_id]
    winners, losers = ([names[gap.a] for gap in filter(test, gaps)] for test in (_wins, is_worse))
    if len(losers) == len(ranking):
        yield f"{'Each' if losers[1:] else losers[0]} is worse than {baseline}."
        return
    if len(ranking) == 1:
        yield f"It {'beats' if winners else 'is not shown to beat'} {baseline}."
    elif len(winners) in (0, len(ranking)):
        yield f"{'Each beats' if winners else 'None is shown to beat'} {baseline}."
    else:
        yield f"Only {_joined(winners)} {'beat' if winners[1:] else 'beats'} {baseline}."
    if losers:
        yield f"{_joined(losers)} {'are' if losers[1:] else 'is'} worse than that baseline."
    if clustered := next((gap for gap in gaps if gap.clusters), None):
        yield about_clusters(clustered, names[clustered.a], best.model)


def _between_conditions(gaps: Sequence[RunGap], runs: dict[str, RunResult]) -> str:
    sentences = []
    for gap in filter(is_significant, gaps):
        better, worse = (runs[name] for name in ((gap.a, gap.b) if _wins(gap) else (gap.b, gap.a)))
        sentences.append(
            f"{better.model} does better under {better.condition} than under {worse.condition}"
            + ", though on under 3 repeats" * gap.few_repeats
            + "."
        )
    said = " ".join(dict.fromkeys(sentences)) or "No model is shown to differ between conditions."
    if clustered := next((gap for gap in gaps if gap.clusters), None):
        said += " " + about_clusters(clustered, runs[clustered.a].label, runs[clustered.b].label)
    return said


def _wins(gap: RunGap) -> bool:
    return is_significant(gap) and (gap.difference or 0) > 0


def _names(ranking: Sequence[RunResult], results: Results) -> dict[str, str]:
    """Each run's name by its id: its model's or, if that could mean another run, its label."""
    # A model's bare name means its planned run.
    planned = results.planned if ranking[0].kind != PLANNED else []
    counts = Counter(run.model for run in (*ranking, *planned))
    return {run.run_id: run.label if counts[run.model] > 1 else run.model for run in ranking}


def _joined(names: list[str], most: int = _NAMES_LISTED) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
