"""Scenarios from a table of cases and the templates in suite.yaml."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchlock.core.scenario import Scenario
from benchlock.errors import BenchlockError
from benchlock.store.misreadings import warn
from benchlock.suites.cases import Row, fold, read_cases, with_ids
from benchlock.suites.definition import Definition, TargetColumns
from benchlock.usercode.templates import (
    check_plain_text,
    compile_prompt,
    names_in,
    refuse_single_braces,
)
from benchlock.versions import NEWEST, TEMPLATES


class _Message:
    """The template of a prompt or of a system message, at the version that the plan has."""

    def __init__(self, text: str, where: str, version: int) -> None:
        self._where = where
        self._render = compile_prompt(text, where, version)
        newest = NEWEST[TEMPLATES]
        self._newest = compile_prompt(text, where, newest) if version < newest else None
        self._warned: set[str] = set()

    def render(self, row: Row) -> str:
        try:
            text = self._render(row.values)
        except Exception as error:
            raise BenchlockError(f"{row.place}: the prompt cannot be rendered: {error}") from None
        if (cause := self._misreading(row, text)) and cause not in self._warned:
            self._warned.add(cause)
            warn(f"{self._where}: {row.place}: {cause}")
        return text

    def _misreading(self, row: Row, text: str) -> str | None:
        """What the newest version would refuse, or send differently."""
        try:
            if self._newest is None or self._newest(row.values) == text:
                return None
        except Exception as error:
            return str(error)
        return "in this plan, tojson sorts keys and sends \\u escapes; a fork sends them as written"


def scenarios_from_cases(
    path: Path, definition: Definition, where: str, baseline_columns: set[str], version: int = 1
) -> Iterator[Scenario]:
    prompt = _Message(definition.prompt or "", f"{where}: prompt", version)
    system = _Message(definition.system or "", f"{where}: system", version)
    refuse_single_braces(definition.prompt or "", f"{where}: prompt")
    # Only columns that are used are kept, so that a column of notes can change freely.
    inputs = names_in(definition.prompt or "") | names_in(definition.system or "")
    inputs |= {*definition.columns, *baseline_columns}
    target = definition.target
    labels = {*definition.slices, *(target.columns if target else ())}
    labels |= {definition.cluster} if definition.cluster else set()
    labels |= {definition.id} if "id" in definition.model_fields_set else set()
    rows = read_cases(path, sorted(inputs | labels), [definition.id])
    columns = set(map(fold, {name for row in rows for name in row.values}))
    for key, text in (("prompt", definition.prompt), ("system", definition.system)):
        check_plain_text(text or "", f"{where}: {key}", lambda name: fold(name) in columns, version)
    for scenario_id, row in with_ids(rows, definition.id):
        values = row.values
        yield Scenario(
            id=scenario_id,
            prompt=prompt.render(row),
            system=system.render(row) if definition.system else None,
            target=_accepted(row, target) if target else None,
            inputs={name: values[name] for name in inputs},
            slices={name: _label(values[name]) or "(none)" for name in definition.slices},
            cluster=_label(values[definition.cluster]) if definition.cluster else None,
        )


def _label(value: Any) -> str | None:
    return None if value is None else str(value).strip() or None


def _accepted(row: Row, target: TargetColumns) -> list[Any]:
    accepted = []
    for column in target.columns:
        cell = row.values[column]
        if isinstance(cell, str) and target.separator:
            cell = [part.strip() for part in cell.split(target.separator)]
        accepted += [one for one in (cell if isinstance(cell, list) else [cell]) if _label(one)]
    if not accepted:
        raise BenchlockError(f"{row.place}: the target ({', '.join(target.columns)}) is empty")
    return accepted
