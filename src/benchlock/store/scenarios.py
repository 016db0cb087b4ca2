"""A suite's scenarios, in order, as one table with a hash for each half of the freeze."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic_core import from_json

from benchlock.core.scenario import Scenario
from benchlock.core.task import HarborTask, Task, ToolTask
from benchlock.errors import BenchlockError
from benchlock.store.hashing import canonical_json, digest, digest_columns, short
from benchlock.store.parquet import BATCH_ROWS, TableFormat, required, rows_of

SCENARIOS = TableFormat(
    required("scenario_id", pa.string()),
    ("system", pa.string()),
    required("prompt", pa.string()),
    ("task", pa.string()),
    required("target", pa.string()),
    required("inputs", pa.string()),
    required("slices", pa.string()),
    ("cluster", pa.string()),
    unique=["scenario_id"],
)
SENT_COLUMNS = ("scenario_id", "system", "prompt", "task")
LABEL_COLUMNS = ("scenario_id", "target", "inputs", "slices", "cluster")


class Scenarios:
    """Kept as columns and turned into objects one at a time, so large suites fit in memory."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    @classmethod
    def collect(cls, scenarios: Iterable[Scenario]) -> Self:
        return cls.from_rows(scenario_rows(scenarios))

    @classmethod
    def from_rows(cls, rows: Iterator[tuple[Any, ...]]) -> Self:
        batches = iter(lambda: list(islice(rows, BATCH_ROWS)), [])
        try:
            tables = [SCENARIOS.table(batch) for batch in batches]
        except (UnicodeError, pa.ArrowTypeError) as error:
            raise BenchlockError(f"a scenario's prompt, system or cluster: {error}") from None
        if not tables:
            raise BenchlockError("the suite has no scenarios")
        return cls(pa.concat_tables(tables))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(SCENARIOS.read(path))

    def encode(self) -> bytes:
        return SCENARIOS.encode(self.table)

    @cached_property
    def sent_hash(self) -> str:
        return digest_columns(self.table, SENT_COLUMNS)

    @cached_property
    def labels_hash(self) -> str:
        return digest_columns(self.table, LABEL_COLUMNS)

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.table["scenario_id"].to_pylist())}

    @cached_property
    def clusters(self) -> NDArray[np.int64]:
        """A code for each scenario's cluster. One that names none is a cluster of its own."""
        codes: dict[str | int, int] = {}
        names = enumerate(self.table["cluster"].to_pylist())
        return np.array(
            [codes.setdefault(name or row, len(codes)) for row, name in names], np.int64
        )

    @cached_property
    def slices(self) -> dict[tuple[str, str], list[int]]:
        """The positions of the scenarios in each slice and value."""
        members = defaultdict(list)
        for row, slices in enumerate(self.table["slices"].to_pylist()):
            for pair in from_json(slices).items():
                members[pair].append(row)
        return dict(sorted(members.items()))

    @cached_property
    def tasks(self) -> list[Task | None]:
        return [text and _task(text) for text in self.table["task"].to_pylist()]

    def only(self, ids: Collection[str]) -> Self:
        if unknown := [name for name in ids if name not in self.position]:
            raise BenchlockError(f"--filter: the suite has no scenario {', '.join(unknown)}")
        return type(self)(self.table.filter(pc.field("scenario_id").isin(list(ids))))

    def pick(self, ids: Iterable[str]) -> Iterator[Scenario]:
        """The scenarios with these ids, in that order."""
        positions = pa.array([self.position[name] for name in ids], pa.int64())
        return _objects(self.table.take(positions))

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Scenario]:
        return _objects(self.table)


def scenarios_name(sent_hash: str, labels_hash: str) -> str:
    return f"{short(digest([sent_hash, labels_hash]))}.parquet"


def _task(text: str) -> Task:
    fields = from_json(text)
    kind = ToolTask if "program" in fields else HarborTask if "digest" in fields else Task
    return kind.model_validate(fields)


def _objects(table: pa.Table) -> Iterator[Scenario]:
    for batch in table.to_batches(max_chunksize=2_000):
        for name, system, prompt, task, target, inputs, slices, cluster in rows_of(batch):
            yield Scenario(
                id=name,
                system=system,
                prompt=prompt,
                task=task and _task(task),
                target=from_json(target),
                inputs=from_json(inputs),
                slices=from_json(slices),
                cluster=cluster,
            )


def scenario_rows(scenarios: Iterable[Scenario]) -> Iterator[tuple[Any, ...]]:
    seen: set[str] = set()
    for scenario in scenarios:
        if not isinstance(scenario, Scenario):
            raise BenchlockError(f"the generator gave a {type(scenario).__name__}, not a Scenario")
        if not (isinstance(scenario.id, str) and scenario.id and scenario.prompt):
            raise BenchlockError(f"scenario {scenario.id!r} needs text as its id and its prompt")
        if scenario.id in seen:
            raise BenchlockError(f"two scenarios have the id {scenario.id!r}")
        seen.add(scenario.id)
        try:
            yield (
                scenario.id,
                scenario.system or None,
                scenario.prompt,
                None
                if scenario.task is None
                else canonical_json(scenario.task.model_dump(exclude_unset=True)),
                canonical_json(scenario.target),
                canonical_json(dict(scenario.inputs)),
                canonical_json({name: str(value) for name, value in scenario.slices.items()}),
                scenario.cluster,
            )
        except (TypeError, ValueError) as error:
            raise BenchlockError(f"scenario {scenario.id!r} is not JSON: {error}") from None
