"""A scenario as the cells of a row, and back."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
from pydantic_core import from_json

from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import (
    canonical_json,
)
from benchlock.core.scenario import Continuation, Example, Scenario
from benchlock.core.task import HarborTask, Task, ToolTask
from benchlock.store.images import image_hash
from benchlock.store.parquet import (
    in_chunks,
    rows_of,
)
from benchlock.store.texts import LONG, inputs_json

OPTIONAL_COLUMNS = (
    *("fewshot", "messages", "images", "choices", "tools", "follow_ups"),
    *("continuations", "is_raw", "generation", "given"),
)
"""JSON, or null. One that no scenario uses is in no hash."""
_UNUSED = (None,) * len(OPTIONAL_COLUMNS)
OBJECT_ROWS = 2_000
Images = Mapping[str, bytes]
"""By hash."""
Row = tuple[tuple[Any, ...], Images]
"""A scenario's cells, and the images that no earlier row has."""


def field_of(name: str, cell: str | None) -> Any:
    """A scenario's, from its cell."""
    if name in OPTIONAL_COLUMNS:
        cells = [cell if each == name else None for each in OPTIONAL_COLUMNS]
        return _optional_fields(cells, {})[name]
    if cell and name in ("task", "target", "slices"):
        return task_of(cell) if name == "task" else from_json(cell)
    return cell


def task_of(text: str) -> Task:
    fields = from_json(text)
    kind = ToolTask if "program" in fields else HarborTask if "digest" in fields else Task
    return kind.model_validate(fields)


def scenarios_in(table: pa.Table, images: Images) -> Iterator[Scenario]:
    for chunk in in_chunks(table, OBJECT_ROWS):
        for name, system, prompt, task, target, inputs, slices, cluster, *rest in rows_of(chunk):
            yield Scenario(
                id=name,
                system=system,
                prompt=prompt,
                task=task and task_of(task),
                target=from_json(target),
                inputs=from_json(inputs),
                slices=from_json(slices),
                cluster=cluster,
                **(_optional_fields(rest, images) if any(rest) else {}),
            )


def _optional_fields(cells: Sequence[str | None], images: Images) -> dict[str, Any]:
    both = zip(OPTIONAL_COLUMNS, cells, strict=True)
    fields = {name: from_json(cell) if cell else () for name, cell in both}
    fields["images"] = [images[name] for name in fields["images"]]
    fields["fewshot"] = [
        Example(each["prompt"], each["answer"], [images[name] for name in each["images"]])
        for each in fields["fewshot"]
    ]
    fields["continuations"] = [Continuation(*each) for each in fields["continuations"]]
    single: dict[str, Any] = {name: dict(fields.pop(name)) for name in ("generation", "given")}
    single["is_raw"] = bool(fields.pop("is_raw"))
    return {name: tuple(values) for name, values in fields.items()} | single


def _optional_cells(scenario: Scenario, hashes: Mapping[bytes, str]) -> list[str | None]:
    values = {name: getattr(scenario, name) for name in OPTIONAL_COLUMNS}
    values["generation"] = dict(sorted(scenario.generation.items()))
    values["given"] = dict(sorted(scenario.given.items()))
    values["images"] = [hashes[data] for data in scenario.images]
    values["fewshot"] = [
        each._asdict() | {"images": [hashes[data] for data in each.images]}
        for each in scenario.fewshot
    ]
    # Keys are not sorted, since a model is sent a tool's parameters in their order.
    return [
        json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        if value
        else None
        for value in values.values()
    ]


def scenario_rows(scenarios: Iterable[Scenario]) -> Iterator[Row]:
    seen: set[str] = set()
    hashes: dict[bytes, str] = {}
    for scenario in scenarios:
        if not isinstance(scenario, Scenario):
            raise BenchlockError(f"the generator gave a {type(scenario).__name__}, not a Scenario")
        is_asked = scenario.prompt or scenario.messages or scenario.continuations
        if not (isinstance(scenario.id, str) and scenario.id and is_asked):
            raise BenchlockError(f"scenario {scenario.id!r} needs text as its id and its prompt")
        if scenario.id in seen:
            raise BenchlockError(f"two scenarios have the id {scenario.id!r}")
        seen.add(scenario.id)
        new: Images = {}
        if scenario.images or scenario.fewshot:
            new = {image_hash(data): data for data in scenario.all_images if data not in hashes}
            hashes.update((data, name) for name, data in new.items())
        try:
            yield _cells(scenario, hashes), new
        except (TypeError, ValueError) as error:
            raise BenchlockError(f"scenario {scenario.id!r} is not JSON: {error}") from None


def _cells(scenario: Scenario, hashes: Mapping[bytes, str]) -> tuple[Any, ...]:
    task, slices = scenario.task, scenario.slices.items()
    return (
        scenario.id,
        scenario.system or None,
        scenario.prompt,
        None if task is None else canonical_json(task.model_dump(exclude_unset=True)),
        canonical_json(scenario.target),
        (inputs_json if len(scenario.prompt) >= LONG else canonical_json)(dict(scenario.inputs)),
        canonical_json({name: str(value) for name, value in slices}) if slices else "{}",
        scenario.cluster,
        *(_UNUSED if scenario.is_plain else _optional_cells(scenario, hashes)),
    )
