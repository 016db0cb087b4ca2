"""Naming what differs between two plans."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from benchlock.core.hashing import canonical_json
from benchlock.core.scenario import ASSERT
from benchlock.core.wording import listed
from benchlock.store.plan import Plan
from benchlock.store.scenarios import LABEL_COLUMNS, SENT_COLUMNS, Scenarios

_ABSENT = object()
COLUMN_WORDS = {
    "system": "system prompt",
    "target": "label",
    "fewshot": "few-shot examples",
    "follow_ups": "follow-ups",
    "is_raw": "choice of raw text",
    "given": "inputs for an application",
    "generation": "own settings",
}


@dataclass(frozen=True)
class Drift:
    sent: list[str]
    """Changes to what every model is sent. These take a successor."""
    models: dict[str, list[str]]
    scoring: list[str]

    @property
    def changes(self) -> list[str]:
        return [
            *self.sent,
            *(line for lines in self.models.values() for line in lines),
            *self.scoring,
        ]


def drift(old: Plan, old_scenarios: Scenarios, new: Plan, new_scenarios: Scenarios) -> Drift:
    sent = list(_changed_ids(old_scenarios, new_scenarios))
    scoring: list[str] = []
    if not sent:
        sent += _changed_columns(old_scenarios, new_scenarios, SENT_COLUMNS)
        scoring += _changed_columns(old_scenarios, new_scenarios, LABEL_COLUMNS)
        sent += _changed_wordings(old_scenarios, new_scenarios, SENT_COLUMNS)
        scoring += _changed_wordings(old_scenarios, new_scenarios, LABEL_COLUMNS)
        for name in sorted(old_scenarios.wordings.keys() ^ new_scenarios.wordings.keys()):
            how = "added" if name in new_scenarios.wordings else "removed"
            sent.append(f"the wording of conditions.{name} {how}")
    sent += changed_keys("", _settings(old), _settings(new))
    scoring += changed_keys("", _judging(old), _judging(new))
    before, after = old.request.content()["models"], new.request.content()["models"]
    models = {
        name: list(
            changed_keys(f"models.{name}", before.get(name, _ABSENT), after.get(name, _ABSENT))
        )
        for name in sorted({*before, *after})
    }
    return Drift(sent, {name: lines for name, lines in models.items() if lines}, scoring)


def _settings(plan: Plan) -> dict[str, Any]:
    request = plan.request.model_dump(mode="json", exclude={"scenarios", "sends", "models"})
    return {**request, **plan.model_dump(mode="json", include={"kind", "forked_from"})}


def _judging(plan: Plan) -> dict[str, Any]:
    scoring = plan.scoring.model_dump(mode="json", exclude={"labels"})
    method = scoring.pop("method")
    if suites := method.pop("suites"):
        # The rest of a battery's method only gathers what its suites have.
        method = {"suites": {name: each.pop("method") | each for name, each in suites.items()}}
    return {**method, **scoring}


def _changed_ids(old: Scenarios, new: Scenarios) -> Iterator[str]:
    added = [name for name in new.position if name not in old.position]
    removed = [name for name in old.position if name not in new.position]
    if added:
        yield f"scenario {listed(added)} added"
    if removed:
        yield f"scenario {listed(removed)} removed"
    if not (added or removed) and old.position != new.position:
        yield "the order of the scenarios changed"


def _changed_columns(old: Scenarios, new: Scenarios, columns: Sequence[str]) -> Iterator[str]:
    for column in columns:
        cells = zip(
            old.position, old.table[column].to_pylist(), new.table[column].to_pylist(), strict=True
        )
        changed = defaultdict(list)
        for name, before, after in (each for each in cells if each[1] != each[2]):
            is_assertion = column == "inputs" and _assertions(before) != _assertions(after)
            changed["assertions" if is_assertion else COLUMN_WORDS.get(column, column)].append(name)
        for what, ids in changed.items():
            yield f"the {what} of scenario {listed(ids)} changed"


def _assertions(inputs: str) -> str:
    return canonical_json(json.loads(inputs).get(ASSERT))


def _changed_wordings(old: Scenarios, new: Scenarios, columns: Sequence[str]) -> Iterator[str]:
    """Apart from what changed alike in the suite's own wording."""
    everywhere = set(_changed_columns(old, new, columns))
    for name in sorted(old.wordings.keys() & new.wordings.keys()):
        changes = _changed_columns(old.under(name), new.under(name), columns)
        yield from (f"{each} under conditions.{name}" for each in changes if each not in everywhere)


def changed_keys(key: str, old: Any, new: Any) -> Iterator[str]:
    if old is _ABSENT or new is _ABSENT:
        if old is not new:
            yield f"{key} {'added' if old is _ABSENT else 'removed'}"
    elif isinstance(old, dict) and isinstance(new, dict):
        for name in sorted({*old, *new}):
            inner = f"{key}.{name}" if key else name
            yield from changed_keys(inner, old.get(name, _ABSENT), new.get(name, _ABSENT))
    elif (before := canonical_json(old)) != (after := canonical_json(new)):
        if own := re.fullmatch(r"suites\.(.+?)\.source\.(.+)", key):
            yield f"the scoring code in {own[2]} of the suite {own[1]} changed"
        elif key.startswith("solver.source."):
            yield f"the solver's {key.removeprefix('solver.source.')} changed"
        elif key.startswith("source."):
            yield f"the scoring code in {key.removeprefix('source.')} changed"
        else:
            yield f"{key} changed" + (
                f" from {before} to {after}" if len(before + after) < 80 else ""
            )
