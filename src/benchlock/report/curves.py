"""Finding the number that sets runs apart, such as a checkpoint's step, and ordering them by it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from benchlock.core.hashing import digest
from benchlock.report import statistics
from benchlock.report.comparisons import adjusted
from benchlock.report.outcomes import Outcomes
from benchlock.report.results import SCORED, Curve, Line, Point, RunGap, RunResult
from benchlock.report.statistics.tally import Mask
from benchlock.store.plan import SUITE
from benchlock.store.run_names import NOTE, Facts, facts, grouped, told_apart
from benchlock.store.runs import PLANNED, UNPLANNED
from benchlock.store.snapshot import ReportedRun

_NAMES = ("revision", "name", "model")
_OF_SUBJECT = (*_NAMES, "function", "weights", "subject")
_PROGRESS = r"step|checkpoint|ckpt|ck|epoch|iteration|iter|update|token"
_NUMBER = re.compile(
    rf"(?:(?<![a-z])(?P<before>{_PROGRESS})s?[-_= ]?)?"
    r"(?P<number>(?P<digits>\d{1,15}(?:\.\d{1,15})?(?:e-\d\d?)?)(?P<unit>[kmbt](?![a-z]))?)"
    rf"(?:[-_ ]?(?P<after>{_PROGRESS})s?(?![a-z]|[-_= ]?\d))?",
    re.IGNORECASE,
)
_UNITS = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
# Any two models differ in some number, so it takes three unless the number is called a step.
_FEWEST, _FEWEST_STEPS = 3, 2


class _Axis(NamedTuple):
    key: str
    """The fact that holds the number."""
    name: str
    is_progress: bool
    place: int = 0
    """Which of the numbers in a name it is, from the end, where no word marks it."""


class _Placed(NamedTuple):
    run: RunResult
    facts: Facts
    x: float
    rest: str
    """The text that held the number, without it."""


def curves(runs: Sequence[RunResult], outcomes: Mapping[str, Outcomes]) -> Iterator[Curve]:
    """The planned runs' curves, then the unplanned ones'. `runs` come oldest first."""
    models = [run for run in runs if not run.baseline]
    reported = (outcomes[run.run_id].reported for run in models)
    known = {run.id: facts(run) | {"subject": subject} for run, subject in _subjects(reported)}
    for kind in (PLANNED, UNPLANNED):
        groups = grouped(models[::-1], lambda run: outcomes[run.run_id].reported.test_taken)
        # A pilot's curve is drawn only where the whole suite has none.
        for latest_first in sorted(groups, key=lambda group: not group[0].is_whole):
            # A sweep's value that the files also state runs as planned, yet belongs on its curve.
            swept = {run.model for run in latest_first if run.kind == kind}
            alike = [run for run in latest_first[::-1] if run.kind == kind or kind == UNPLANNED]
            described = [
                (run, {"model": run.model, **known[run.run_id]})
                for run in alike
                if run.model in swept
            ]
            if found := best_axis(kind, described):
                axis, lines = found
                for suite, mask in _suites(outcomes[latest_first[0].run_id].reported):
                    drawn = ((name, _drawn(line, suite)) for name, line in lines)
                    tested = [
                        _tested(name, line, outcomes, suite, mask)
                        for name, line in drawn
                        if any(x.run.kind == kind and x.run.has_score_on(suite) for x in line)
                    ]
                    if tested:
                        yield Curve(kind=kind, axis=axis, suite=suite, lines=tested)
                break


def _subjects(runs: Iterable[ReportedRun]) -> Iterator[tuple[ReportedRun, str | None]]:
    """Each run with a hash of its subject, as the first run of that subject saw it."""
    for own in grouped(runs, lambda run: run.model):
        firsts: list[ReportedRun] = []
        for run in own:
            first = next((each for each in firsts if not run.change_between(each)), run)
            subject = first.run and first.run.subject
            firsts += [run] if subject and first is run else []
            yield run, digest(subject.content()) if subject else None


def _suites(run: ReportedRun) -> Iterator[tuple[str | None, Mask | None]]:
    """The whole, and then each suite of a battery with its scenarios."""
    yield None, None
    for name in sorted(run.scoring_plan.scoring.method.suites):
        if rows := run.scenarios.slices.get((SUITE, name)):
            yield name, np.isin(np.arange(len(run.scenarios)), rows)


def best_axis(
    kind: str, runs: Sequence[tuple[RunResult, Facts]]
) -> tuple[str, list[tuple[str, list[_Placed]]]] | None:
    """The number that puts the most runs on lines, a step before any other, and those lines."""
    placed: dict[_Axis, list[_Placed]] = {}
    for run, known in runs:
        for axis, x, rest in _numbers(known):
            placed.setdefault(axis, []).append(_Placed(run, known, x, rest))
    found = {
        axis: families
        for axis, each in placed.items()
        if len({one.x for one in each}) > 1 and (families := _lines(kind, axis, each))
    }
    if not found:
        return None

    def merit(axis: _Axis) -> tuple[object, ...]:
        covered = sum(len({each.x for each in line}) for _, line in found[axis])
        return axis.is_progress, covered, axis.key.startswith(NOTE), axis.key != "model"

    best = max(found, key=merit)
    names = told_apart([family for family, _ in found[best]])
    lines = zip(names, (line for _, line in found[best]), strict=True)
    return best.name, sorted(lines, key=lambda each: each[0])


def _numbers(known: Facts) -> Iterator[tuple[_Axis, float, str]]:
    for key, value in known.items():
        name = key.rpartition(".")[2]
        if key in _NAMES:
            yield from _numbers_in(key, value or "")
        elif type(value) in (int, float) and abs(value) < 1e300:
            yield _Axis(key, name, _is_progress(key)), value, ""
        elif key.startswith(NOTE) and (found := _NUMBER.fullmatch(str(value))):
            yield _Axis(key, name, _is_progress(key)), _value(found), ""


def _is_progress(key: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(NOTE)}(\w+_)?({_PROGRESS})s?", key, re.IGNORECASE))


def _numbers_in(key: str, text: str) -> Iterator[tuple[_Axis, float, str]]:
    numbers = list(_NUMBER.finditer(text))
    marked = {_word(each): each for each in numbers if _word(each)}
    for word, found in marked.items():
        # In `step1000-tokens4B` both count the same progress.
        yield _Axis(key, word, True), _value(found), _masked(text, list(marked.values()))
    for place, found in enumerate(numbers[::-1]):
        if not _word(found):
            name = "revision" if key == "revision" else "size" if found["unit"] else "number"
            yield _Axis(key, name, False, place), _value(found), _masked(text, [found])


def _word(found: re.Match[str]) -> str:
    word = (found["before"] or found["after"] or "").lower()
    return {"ck": "checkpoint", "ckpt": "checkpoint", "token": "tokens"}.get(word, word)


def _value(found: re.Match[str]) -> float:
    return float(found["digits"]) * _UNITS[(found["unit"] or "").lower()]


def _masked(text: str, numbers: Sequence[re.Match[str]]) -> str:
    for found in sorted(numbers, key=lambda found: -found.start()):
        text = f"{text[: found.start('number')]}*{text[found.end('number') :]}"
    return text


def _lines(kind: str, axis: _Axis, placed: Sequence[_Placed]) -> list[tuple[Facts, list[_Placed]]]:
    """Each family of runs in which that number alone differs, with what its runs share."""
    families = {each.run.run_id: _fixed(axis, each) for each in placed}
    for key, values in _hints(axis, placed):
        sharing = grouped(zip(values, placed, strict=True), lambda pair: pair[0])
        # A name or a note that differs for every checkpoint does not tell families apart.
        if sum(len({each.x for _, each in group}) > 1 for group in sharing) > 1:
            for each, value in zip(placed, values, strict=True):
                families[each.run.run_id].setdefault(key, value)
    lines: list[tuple[Facts, list[_Placed]]] = []
    for family in grouped(placed, lambda each: frozenset(families[each.run.run_id].items())):
        line = sorted(family, key=lambda each: each.x)
        at_each_x = grouped(line, lambda each: each.x)
        is_sweep = len({each.run.model for each in family}) == 1 and axis.key in _NAMES
        if (
            len(at_each_x) >= (_FEWEST_STEPS if axis.is_progress or is_sweep else _FEWEST)
            and all(len({each.run.model for each in same}) == 1 for same in at_each_x)
            and any(each.run.kind == kind and _has_any_score(each.run) for each in line)
        ):
            lines.append((families[family[0].run.run_id], line))
    return lines


def _has_any_score(run: RunResult) -> bool:
    return run.status == SCORED or any(each.score is not None for each in run.suites)


def _fixed(axis: _Axis, placed: _Placed) -> dict[str, Any]:
    """What may not change along a line: the condition, the settings and the rest of the name."""
    fixed: dict[str, Any] = {"condition": placed.run.condition}
    if axis.key in _NAMES:
        fixed[axis.key] = placed.rest
    if not (axis.is_progress or axis.key.startswith(NOTE)):
        name = placed.facts.get("name") or ""
        fixed.setdefault("name", _NUMBER.sub("*", name) if axis.key in _NAMES else name)
    for key, value in placed.facts.items():
        if key != axis.key and (_is_setting(key) or _is_setting(axis.key)):
            fixed[key] = value
    return fixed


def _is_setting(key: str) -> bool:
    return key not in _OF_SUBJECT and not key.startswith(NOTE)


def _hints(axis: _Axis, placed: Sequence[_Placed]) -> Iterator[tuple[str, list[Any]]]:
    """Each run's value of each note and name that may tell one family from another."""
    for key in dict.fromkeys(key for each in placed for key in each.facts):
        if key.startswith(NOTE) and key != axis.key and not _is_progress(key):
            yield key, [each.facts.get(key) for each in placed]
    for key in (key for key in _NAMES if key != axis.key):
        texts = [each.facts.get(key) or "" for each in placed]
        numbers = [list(_NUMBER.finditer(text)) for text in texts]
        yield key, texts
        for kept in (slice(-1, None), slice(None)):
            yield key, [_masked(text, own[kept]) for text, own in zip(texts, numbers, strict=True)]


def _drawn(line: Sequence[_Placed], suite: str | None) -> list[_Placed]:
    """Of several runs at one x, the earliest with a score, so that nobody picks one."""
    at_each_x = grouped(line, lambda each: each.x)
    return [max(same, key=lambda each: each.run.has_score_on(suite)) for same in at_each_x]


def _tested(
    name: str,
    line: Sequence[_Placed],
    outcomes: Mapping[str, Outcomes],
    suite: str | None,
    mask: Mask | None,
) -> Line:
    """Each scored run against the one before, and the last against the first, as one family."""
    scored = [each.run.run_id for each in line if each.run.has_score_on(suite)]
    tallies = {name: outcomes[name].tally for name in scored}
    if mask is not None:
        tallies = {name: tally.select(mask) for name, tally in tallies.items()}

    def gap(a: str, b: str) -> RunGap:
        found = asdict(statistics.compare(tallies[a], tallies[b]))
        unplanned = UNPLANNED in (outcomes[a].reported.kind, outcomes[b].reported.kind)
        return RunGap(a=a, b=b, **found, p_holm=None, unplanned=unplanned, few_repeats=False)

    def numbers(name: str) -> dict[str, float | None]:
        found = statistics.estimate(tallies[name])
        return {"score": found.score, "low": found.low, "high": found.high}

    pairs = [(later, earlier) for earlier, later in pairwise(scored)]
    gaps = adjusted([gap(*pair) for pair in pairs + [(scored[-1], scored[0])] * (len(scored) > 2)])
    changes = {each.a: each for each in gaps[: len(pairs)]}
    at = {each.run.run_id: each.x for each in line}
    points = [
        Point(
            x=x, run_id=name, change=changes.get(name), **(numbers(name) if name in tallies else {})
        )
        for name, x in at.items()
    ]
    return Line(name=name, points=points, overall=gaps[-1] if len(scored) > 2 else None)
