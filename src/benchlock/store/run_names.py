"""What to call a run: its model and condition, then a tag that sets it apart from the others."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any, TypeVar

from benchlock.core.escaping import printable
from benchlock.core.hashing import canonical_json
from benchlock.core.versions import LM_EVAL
from benchlock.store.plan import Method, Plan, in_suite
from benchlock.store.runs import NO_CONDITION, PLANNED, Purpose, Subject

if TYPE_CHECKING:
    from benchlock.store.snapshot import ReportedRun

T = TypeVar("T")
Facts = Mapping[str, Any]
"""A run's settings by dotted key, in the order in which they are tried as a tag."""

NOTE = "notes."
_USES = "uses."
_LONGEST = 28
_SELF_EXPLAINING = ("revision", "name", "model", "condition", "address")
_OF_LM_EVAL = ("num_fewshot", "limit", "metric", "apply_chat_template")
_NUMBERED = {Purpose.DRAFT: "draft", Purpose.DEV: "dev", Purpose.AGAIN: "rerun"}


def label_of(model: str, condition: str, tag: str | None = None) -> str:
    cell = model if condition == NO_CONDITION else f"{model} ({condition})"
    return f"{cell} {tag}" if tag else cell


def tags(runs: Sequence["ReportedRun"], head: Plan | None) -> dict[str, str]:
    """By id, for `runs` given oldest first. No two labels are alike. A planned run needs no tag."""
    found = dict.fromkeys((run.id for run in runs), "")
    cells = {(run.model, run.condition): run for run in runs if run.kind == PLANNED}
    planned = {model for model, _ in cells}
    unplanned = [run for run in runs if run.run and run.kind != PLANNED and not run.is_baseline]
    for alike in grouped(unplanned, lambda run: (run.model, run.condition)):
        if [run.purpose for run in alike] != [Purpose.IMPORT] or alike[0].model in planned:
            for same in grouped(alike, lambda run: run.purpose):
                described = _described(same, head, cells.get((same[0].model, same[0].condition)))
                found |= zip((run.id for run in same), described, strict=True)

    def label(run: "ReportedRun") -> str:
        return label_of(run.model, run.condition, found[run.id])

    for last_resort in (_day, lambda run: run.id[-6:], lambda run: run.id):
        for alike in grouped(runs, label):
            # Where labels clash, a sole planned or unrecorded run keeps its label as it is.
            keeps = [run for run in alike if run.kind == PLANNED or not run.run]
            others = [run for run in alike if [run] != keeps]
            if len(alike) > 1 and len({*map(last_resort, others)}) == len(others):
                found |= {run.id: f"{found[run.id]} {last_resort(run)}".strip() for run in others}
    return found


def _day(run: "ReportedRun") -> str:
    return run.run.began[:10] if run.run else "not begun"


def _described(
    runs: Sequence["ReportedRun"], head: Plan | None, planned: "ReportedRun | None"
) -> Iterator[str]:
    """A tag for each of these unplanned runs, which share a model, condition and purpose."""
    first = runs[0]
    usual = None
    if head and first.was_prompted and (first.model, first.condition) in head.cells:
        usual = _frozen_facts(head, head, first.model, first.condition)
    differences = told_apart([facts(run) | _address(run, planned) for run in runs], usual)
    counts = Counter(differences)
    for number, (run, difference) in enumerate(zip(runs, differences, strict=True), start=1):
        if run.purpose is not Purpose.OVERRIDE:
            yield f"{_occasion(run, number)} {difference}".strip()
        elif difference and counts[difference] == 1:
            yield difference
        else:
            yield f"{difference} override {number}".strip()


def _occasion(run: "ReportedRun", number: int) -> str:
    assert run.run
    if run.id != run.run.id:
        return "continued"
    if run.purpose is Purpose.FILTER:
        return f"{'pilot' if run.reason == 'pilot' else 'subset'} of {len(run.scenarios)}"
    if run.purpose in _NUMBERED:
        return f"{_NUMBERED[run.purpose]} {number}"
    return "imported" if run.purpose is Purpose.IMPORT else "set aside"


def _address(run: "ReportedRun", planned: "ReportedRun | None") -> dict[str, str]:
    """Only of a run that was sent elsewhere than the planned one."""
    if not (run.run and run.was_prompted):
        return {}
    usual = planned.run.seen if planned and planned.run else Subject()
    moved = run.run.seen.moved(usual, (planned or run).stated_model)
    return {"address": run.run.seen.place(moved[0])} if moved else {}


def facts(run: "ReportedRun") -> dict[str, Any]:
    """What a run was of, and how it was asked and scored."""
    if not run.was_prompted:
        return {}
    frozen = _frozen_facts(run.plan, run.scoring_plan, run.model, run.condition)
    notes = {NOTE + key: value for key, value in (run.run.notes if run.run else {}).items()}
    return frozen | {"revision": run.stated_model.revision} | notes


def _frozen_facts(plan: Plan, scoring_plan: Plan, model: str, condition: str) -> dict[str, Any]:
    request, subject = plan.request, plan.request.models[model]
    found = {
        "revision": subject.revision,
        "name": subject.name,
        **plan.requested(model, condition),
        **subject.model_dump(mode="json", exclude={"generation", "source"}),
        **request.conditions[condition].model_dump(mode="json", exclude={"generation", "skills"}),
        **request.model_dump(mode="json", include={"repeats", "max_turns", "sandbox"}),
        **_scoring_facts(scoring_plan.scoring.method),
        "max_lost": scoring_plan.scoring.max_lost,
    }
    return dict(_flat(found))


def _scoring_facts(method: Method) -> dict[str, Any]:
    found: dict[str, Any] = {"suites": ",".join(sorted(method.suites)) or 1}
    for suite, member in method.suites.items():
        own = {"weight": f"{member.weight:g}", **_scoring_facts(member.method)}
        found |= {in_suite(suite, key): value for key, value in own.items()}
    if method.scorer.name == LM_EVAL:
        options = method.scorer.options | method.scorer.options["recipe"]
        found |= {"task": options["name"]} | {key: options.get(key) for key in _OF_LM_EVAL}
    return found | {"scorer": method.scorer.name}


def _flat(nested: Facts, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, canonical_json(value) if isinstance(value, list) else value


def told_apart(things: Sequence[Facts], usual: Facts | None = None) -> list[str]:
    """For each, the fewest of its facts that set it apart from the others and from the `usual`."""
    every = [*things, usual] if usual else things
    words: list[list[str]] = [[] for _ in every]
    alike = [list(range(len(every)))]
    for key in dict.fromkeys(key for each in every for key in each):
        values = [each.get(key) for each in every]
        # A plan holds no notes, so a note that all the runs share is no departure from it.
        if key.startswith(NOTE) and len({*values[: len(things)]}) == 1:
            continue
        parts = [grouped(places, values.__getitem__) for places in alike]
        differing = [place for part in parts if len(part) > 1 for each in part for place in each]
        shared = _shared_start({str(each) for each in values if each is not None})
        for place in differing:
            if values[place] != (usual.get(key) if usual else None):
                words[place].append(_worded(key, values[place], shared))
        alike = [places for part in parts for places in part]
    return [" ".join(each) for each in words[: len(things)]]


def _shared_start(texts: set[str]) -> str:
    """The folders or words that they all begin with."""
    pieces = zip(
        *(re.split(r"(?<=[/\\\s])", each.rstrip("/"))[:-1] for each in texts), strict=False
    )
    return "".join(same[0] for same in takewhile(lambda each: len({*each}) == 1, pieces))


def _worded(key: str, value: Any, shared: str) -> str:
    name, is_name = key.rpartition(".")[2], key == "name"
    if key.startswith(_USES):  # Several models may be used, so it says whose key this is.
        is_name = name == "name"
        name = key.removeprefix(_USES).removesuffix(".name").replace(".generation.", ".")
    if value is None:
        return f"no {name}"
    text = value if isinstance(value, str) else canonical_json(value)
    if is_name or len(text) > _LONGEST:
        text = text.removeprefix(shared).rstrip("/")
    if hashed := re.fullmatch(r"(?:\w+:)?([0-9a-f]{40,})", text):
        text = hashed[1][:8]
    text = text[-_LONGEST:] if is_name else text[:_LONGEST]
    is_clear = key in _SELF_EXPLAINING and not text.replace(".", "").isdecimal()
    return " ".join(printable(text if is_clear else f"{name}={text}").split())


def grouped(things: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for each in things:
        groups[key(each)].append(each)
    return list(groups.values())
