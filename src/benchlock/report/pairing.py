"""Comparing any two runs, though they may have been asked in other words or scored otherwise."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchlock.core.errors import BenchlockError
from benchlock.core.scenario import ASSERT, DESCRIPTION, THRESHOLD, Scenario
from benchlock.core.wording import counted
from benchlock.report.changes import criteria
from benchlock.report.comparisons import compare_family
from benchlock.report.outcomes import Outcomes
from benchlock.report.results import RunGap
from benchlock.store.drift import COLUMN_WORDS, changed_keys
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Method, suite_of
from benchlock.store.runs import OTHER_ADDRESS
from benchlock.store.scenarios import SENT_COLUMNS
from benchlock.store.snapshot import ReportedRun

_OF_LM_EVAL = {"task", "doc_id", "doc", "hash"}
"""The inputs of a scenario that lm-eval built."""


@dataclass(frozen=True)
class Comparison:
    gap: RunGap
    differences: list[str]
    """In what the two were sent, going from A to B."""
    caveats: list[str]


def compare_runs(a: Outcomes, b: Outcomes) -> Comparison:
    if not (paired := _same_cases(a.reported, b.reported)):
        raise BenchlockError(
            f"{a.reported.id} and {b.reported.id} have no scenario with the same id and the same "
            "prompt or inputs"
        )
    kept = np.repeat([name in paired for name in a.reported.scenarios.position], a.reported.repeats)
    [gap] = compare_family([(a.with_values(a.values, a.judged & kept), b)])
    differences = list(_differences(a.reported, b.reported, paired))
    return Comparison(gap, differences, list(_caveats(a.reported, b.reported, paired, gap)))


def _same_cases(a: ReportedRun, b: ReportedRun) -> set[str]:
    """An id alone proves little, as it may be a row's number in two different files."""
    shared = [name for name in a.scenarios.position if name in b.scenarios.position]
    if a.scoring_plan.scenarios_name == b.scoring_plan.scenarios_name:
        return set(shared)
    labels_agree = not _differing(a, b, "target", set(shared))
    pairs = zip(a.scenarios.pick(shared), b.scenarios.pick(shared), strict=True)
    return {ours.id for ours, theirs in pairs if _is_same_case(ours, theirs, labels_agree)}


def _is_same_case(a: Scenario, b: Scenario, labels_agree: bool) -> bool:
    if all(each.inputs.keys() >= _OF_LM_EVAL for each in (a, b)):
        # Its examples are in the prompt or the messages, and are no part of the case.
        return bool(a.inputs["doc"] == b.inputs["doc"])
    if (a.images, a.messages, sorted(a.choices)) != (b.images, b.messages, sorted(b.choices)):
        return False
    # Options may be shuffled otherwise, and were compared above.
    inputs = (a.inputs.keys() & b.inputs.keys()) - ({"choices"} if a.choices else set())
    inputs -= {ASSERT, THRESHOLD, DESCRIPTION} if ASSERT in inputs else set()
    same_inputs = all(a.inputs[name] == b.inputs[name] for name in inputs)
    return a.prompt == b.prompt or (same_inputs if inputs else labels_agree)


def _differing(a: ReportedRun, b: ReportedRun, column: str, paired: set[str]) -> int:
    ours, theirs = (dict(rows_of(run.scenarios.table, "scenario_id", column)) for run in (a, b))
    return sum(ours[name] != theirs[name] for name in paired)


def _differences(a: ReportedRun, b: ReportedRun, paired: set[str]) -> Iterator[str]:
    if a.was_prompted and b.was_prompted:
        yield from changed_keys("", _settings(a), _settings(b))
    # Two models are expected to have two addresses.
    if (change := a.change_between(b)) and (a.model == b.model or change != OTHER_ADDRESS):
        yield change
    for column in SENT_COLUMNS:
        if count := _differing(a, b, column, paired):
            yield f"the {COLUMN_WORDS.get(column, column)} of {counted(count, 'scenario')} changed"


def _settings(run: ReportedRun) -> Mapping[str, Any]:
    request = run.plan.request
    return {
        **request.model_dump(exclude={"scenarios", "sends", "generation", "models", "conditions"}),
        "model": request.models[run.model].model_dump(exclude={"generation"}),
        "condition": request.conditions[run.condition].model_dump(exclude={"generation"}),
        "generation": run.plan.requested(run.model, run.condition),
    }


def _caveats(a: ReportedRun, b: ReportedRun, paired: set[str], gap: RunGap) -> Iterator[str]:
    if left_out := len({*a.scenarios.position, *b.scenarios.position}) - gap.scenarios:
        yield (
            f"Left out: {counted(left_out, 'scenario')} that they did not both answer "
            "with the same prompt or inputs."
        )
    methods = [_deciding(run.scoring_plan.scoring.method, paired) for run in (a, b)]
    ours, theirs = criteria(a), criteria(b)
    if methods[0] != methods[1] or any(ours[name] != theirs[name] for name in paired):
        yield "They were scored by different labels or rules, which may explain a gap."


def _deciding(method: Method, paired: set[str]) -> object:
    """Without what changes no score on these scenarios, or is among their `criteria`."""
    if method.suites:
        shared = {name: method.suites[name] for name in {*map(suite_of, paired)}}
        return {name: (own.weight, _deciding(own.method, paired)) for name, own in shared.items()}
    judges = {name: method.judges[name] for name in method.scoring_judges}
    scorer = method.scorer.model_copy(update={"options": {}})
    return method.model_copy(update={"diagnostics": {}, "judges": judges, "scorer": scorer})
