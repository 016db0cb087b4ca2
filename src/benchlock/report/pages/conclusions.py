"""What the paired tests allow one to say, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from benchlock.core.wording import percent
from benchlock.report.comparisons import is_significant
from benchlock.report.pages.numbers import interval
from benchlock.report.results import Results, RunGap, RunResult
from benchlock.store.runs import NO_CONDITION, PLANNED

_NAMES_LISTED = 4


def conclusions(results: Results, kind: str) -> list[str]:
    """A paragraph for each ranking of the planned runs, or of the latest unplanned ones."""
    runs = {run.run_id: run for run in results.runs}
    rankings = [[runs[name] for name in ids] for ids in results.rankings]
    latest: dict[str, list[RunResult]] = {}
    for ranking in (each for each in rankings if each[0].kind == kind):
        latest.setdefault(ranking[0].condition, ranking)
    paragraphs = []
    for condition, ranking in latest.items():
        opening = f"Under {condition}: " * (condition != NO_CONDITION)
        sentences = [*_among_models(ranking, results), *_against_baseline(ranking, results)]
        paragraphs.append(opening + " ".join(sentences))
    gaps = results.comparisons if kind == PLANNED else results.unplanned_comparisons
    between = [gap for gap in gaps if runs[gap.a].condition != runs[gap.b].condition]
    return paragraphs + [_between_conditions(between, runs)] * bool(between)


def _among_models(ranking: Sequence[RunResult], results: Results) -> Iterator[str]:
    (top, *others), names = ranking, _names(ranking)
    gaps = [gap for gap in results.gaps if gap.a in names and gap.b in names and gap.p is not None]
    score = f"{names[top.run_id]} scores {percent(top.score)}" + " as judged" * bool(top.judge)
    if not gaps:
        yield (
            score + f" (95% interval: {interval(top.low, top.high)})" * (top.low is not None) + "."
        )
        yield from ["There is too little to test it against the others."] * bool(others)
    elif not any(map(is_significant, gaps)):
        yield f"{_joined(list(names.values()))} cannot be told apart."
    else:
        yield f"{score}, the top score."
        own = [gap for gap in gaps if gap.a == top.run_id]
        if beaten := [names[gap.b] for gap in own if _wins(gap)]:
            yield f"It is better than {_joined(beaten)}."
        if tied := [names[gap.b] for gap in own if not is_significant(gap)]:
            yield f"It cannot be told apart from {_joined(tied)}."


def _against_baseline(ranking: Sequence[RunResult], results: Results) -> Iterator[str]:
    names = _names(ranking)
    gaps = [gap for gap in results.baseline_comparisons if gap.a in names and gap.p is not None]
    if not gaps:
        return
    best = next(run for run in results.runs if run.run_id == gaps[0].b)
    baseline = f"the best trivial baseline, {best.model} ({percent(best.score)})"
    winners = [names[gap.a] for gap in gaps if gap.b == best.run_id and _wins(gap)]
    if len(ranking) == 1:
        yield f"It {'beats' if winners else 'is not shown to beat'} {baseline}."
    elif len(winners) in (0, len(ranking)):
        yield f"{'Each beats' if winners else 'None is shown to beat'} {baseline}."
    else:
        yield f"Only {_joined(winners)} {'beat' if winners[1:] else 'beats'} {baseline}."


def _between_conditions(gaps: Sequence[RunGap], runs: dict[str, RunResult]) -> str:
    sentences = []
    for gap in filter(is_significant, gaps):
        better, worse = (runs[name] for name in ((gap.a, gap.b) if _wins(gap) else (gap.b, gap.a)))
        sentences.append(
            f"{better.model} does better under {better.condition} than under {worse.condition}"
            + ", though on under 3 repeats" * gap.few_repeats
            + "."
        )
    return " ".join(dict.fromkeys(sentences)) or "No model is shown to differ between conditions."


def _wins(gap: RunGap) -> bool:
    return is_significant(gap) and (gap.difference or 0) > 0


def _names(ranking: Sequence[RunResult]) -> dict[str, str]:
    """By run. Where a model ran more than once, labels tell its runs apart."""
    counts = Counter(run.model for run in ranking)
    return {run.run_id: run.label if counts[run.model] > 1 else run.model for run in ranking}


def _joined(names: list[str]) -> str:
    if len(names) > _NAMES_LISTED:
        names = [*names[: _NAMES_LISTED - 1], f"{len(names) - _NAMES_LISTED + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
