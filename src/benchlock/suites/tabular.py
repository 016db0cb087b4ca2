"""Scenarios from a table of cases and the templates in suite.yaml."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchlock.authoring import Scenario
from benchlock.errors import BenchlockError
from benchlock.suites.cases import Row, read_cases, with_ids
from benchlock.suites.definition import Definition, Target
from benchlock.suites.templates import compile_prompt, names_in, refuse_single_braces


def scenarios_from_cases(
    path: Path, definition: Definition, where: str, baseline_columns: set[str], version: int = 1
) -> Iterator[Scenario]:
    prompt = compile_prompt(definition.prompt or "", f"{where}: prompt", version)
    system = compile_prompt(definition.system or "", f"{where}: system", version)
    refuse_single_braces(definition.prompt or "", f"{where}: prompt")
    # Only columns that are used are kept, so that a column of notes can change freely.
    inputs = names_in(definition.prompt or "") | names_in(definition.system or "")
    inputs |= {*definition.columns, *baseline_columns}
    target = definition.target
    labels = {*definition.slices, *(target.columns if target else ())}
    labels |= {definition.cluster} if definition.cluster else set()
    labels |= {definition.id} if "id" in definition.model_fields_set else set()
    rows = read_cases(path, sorted(inputs | labels), [definition.id])
    for scenario_id, row in with_ids(rows, definition.id):
        values = row.values
        try:
            texts = prompt(values), system(values) if definition.system else None
        except Exception as error:
            raise BenchlockError(f"{row.place}: the prompt cannot be rendered: {error}") from None
        yield Scenario(
            id=scenario_id,
            prompt=texts[0],
            system=texts[1],
            target=_accepted(row, target) if target else None,
            inputs={name: values[name] for name in inputs},
            slices={name: _label(values[name]) or "(none)" for name in definition.slices},
            cluster=_label(values[definition.cluster]) if definition.cluster else None,
        )


def _label(value: Any) -> str | None:
    return None if value is None else str(value).strip() or None


def _accepted(row: Row, target: Target) -> list[Any]:
    accepted = []
    for column in target.columns:
        cell = row.values[column]
        if isinstance(cell, str) and target.separator:
            cell = [part.strip() for part in cell.split(target.separator)]
        accepted += [one for one in (cell if isinstance(cell, list) else [cell]) if _label(one)]
    if not accepted:
        raise BenchlockError(f"{row.place}: the target ({', '.join(target.columns)}) is empty")
    return accepted
