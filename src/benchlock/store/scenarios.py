"""A suite's scenarios, in order, as one table with a hash for each half of the freeze."""

import shutil
import threading
import weakref
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import fields
from functools import cached_property, lru_cache, partial
from itertools import accumulate, chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic_core import from_json

from benchlock.core.errors import BenchlockError, DamagedError
from benchlock.core.files import replacing, shown
from benchlock.core.hashing import digest
from benchlock.core.scenario import Scenario
from benchlock.core.task import Task
from benchlock.store.digests import digest_cells, digest_columns, lengths_of
from benchlock.store.images import image_hash
from benchlock.store.parquet import (
    CHUNK_BYTES,
    CHUNK_ROWS,
    TableFormat,
    chunk_rows,
    in_chunks,
    reading,
    required,
    rows_of,
)
from benchlock.store.scenario_cells import (
    OBJECT_ROWS,
    OPTIONAL_COLUMNS,
    Images,
    Row,
    field_of,
    scenario_rows,
    scenarios_in,
    task_of,
)
from benchlock.store.texts import LONG, quoted_values, with_quotes, without_quotes

SENT_COLUMNS = ("scenario_id", "system", "prompt", "task", *OPTIONAL_COLUMNS)
LABEL_COLUMNS = ("scenario_id", "target", "inputs", "slices", "cluster")

_ROWS = TableFormat(
    required("scenario_id", pa.string()),
    ("system", pa.string()),
    required("prompt", pa.string()),
    ("task", pa.string()),
    required("target", pa.string()),
    required("inputs", pa.string()),
    required("slices", pa.string()),
    ("cluster", pa.string()),
    *((name, pa.string()) for name in OPTIONAL_COLUMNS),
)
# The scenarios, then those of each `condition` that has its own, then a row for each `image`,
# whose `scenario_id` is the image's hash. `quotes` says which long inputs lie in the prompt.
SCENARIOS = TableFormat(
    *_ROWS.schema,
    ("condition", pa.string()),
    ("image", pa.binary()),
    ("quotes", pa.string()),
    version=3,
    later=(*OPTIONAL_COLUMNS, "condition", "image", "quotes"),
    # The file's footer then tells how much memory its rows take.
    use_dictionary=False,
)
_SHORT_COLUMNS = ("scenario_id", "task", "target", "slices", "cluster")
_QUOTING = ("inputs", "quotes", "system", "prompt")
# Scenarios of more bytes than this on average stay in their file, once they are more than a chunk.
_LONG_ROW_BYTES = 1_000
_RELEASE_EVERY = 16
_INPUTS = _ROWS.schema.names.index("inputs")
_Chunk = Sequence[tuple[Any, ...]]
"""The cells of some scenarios."""


class Scenarios:
    """Kept as columns and turned into objects one at a time, so large suites fit in memory."""

    is_long = False
    """Whether their texts are too many to hold in memory. `chunks` then serves for `table`."""

    def __init__(
        self,
        table: pa.Table,
        images: Images | None = None,
        wordings: Mapping[str, pa.Table] | None = None,
    ) -> None:
        """`wordings` are the same scenarios, in the same order, as some conditions ask them."""
        self.table = table
        self.images = images or {}
        self.wordings = {
            name: Scenarios(own, self.images) for name, own in sorted((wordings or {}).items())
        }

    @staticmethod
    def collect(scenarios: Iterable[Scenario]) -> "Scenarios":
        return Scenarios.from_rows(scenario_rows(scenarios))

    @staticmethod
    def from_rows(rows: Iterator[Row]) -> "Scenarios":
        images, tables, size, count = dict[str, bytes](), [], 0, 0
        for chunk in (remaining := _chunks(rows, images)):
            tables.append(table := _table(chunk))
            size, count = size + table.nbytes, count + len(table)
            if _is_long(size, count) and not images:
                filed = FiledScenarios.spill(chain(map(list, map(rows_of, tables)), remaining))
                return Scenarios(filed.table, images) if images else filed
        if not tables:
            raise BenchlockError("the suite has no scenarios")
        return Scenarios(pa.concat_tables(tables), images)

    @staticmethod
    def read(path: Path, is_checked: bool = False) -> "Scenarios":
        """A file that `is_checked` against its hashes is read only as far as it is asked."""
        filed = FiledScenarios(path)
        if (filed.is_long or is_checked) and not (filed.fills("condition") or filed.fills("image")):
            return filed
        with reading(path):
            stored = _unquoted(SCENARIOS.read(path))
        pictures = stored.filter(stored["image"].is_valid())
        images = dict(rows_of(pictures, "scenario_id", "image"))
        if any(image_hash(data) != name for name, data in images.items()):
            raise DamagedError(f"{shown(path)} was altered: an image does not match its hash")
        rows = stored.filter(stored["image"].is_null())
        conditions, rows = rows["condition"], rows.select(_ROWS.schema.names)
        names = conditions.drop_null().unique().to_pylist()
        wordings = {name: rows.filter(pc.equal(conditions, name)) for name in names}
        found = Scenarios(rows.filter(conditions.is_null()), images, wordings)
        if found._image_hashes() != images.keys():
            raise DamagedError(f"{shown(path)} was altered: an image is missing, or was added")
        return found

    def write(self, path: Path) -> None:
        with replacing(path) as scratch, SCENARIOS.file(scratch) as file:
            for chunk in self.stored():
                file.write_table(SCENARIOS.checked(chunk))

    def column(self, name: str) -> pa.ChunkedArray:
        return self.table[name]

    def select(self, *names: str) -> pa.Table:
        return pa.table({name: self.column(name) for name in names})

    def chunks(self, *names: str) -> Iterator[pa.Table]:
        """These columns, or all, a few megabytes at a time."""
        return in_chunks(self.table.select(names or _ROWS.schema.names))

    def stored(self) -> Iterator[pa.Table]:
        """All that their file holds."""
        parts = [self.table]
        for name, own in self.wordings.items():
            parts.append(own.table.append_column("condition", pa.repeat(name, len(own))))
        if hashes := sorted(self._image_hashes()):
            blank = dict.fromkeys(("prompt", "target", "inputs", "slices"), [""] * len(hashes))
            data = [self.images[name] for name in hashes]
            parts.append(pa.table({"scenario_id": hashes, "image": data, **blank}))
        return (_quoted(chunk) for part in parts for chunk in in_chunks(part))

    def fills(self, name: str) -> bool:
        tables = [self.table, *(own.table for own in self.wordings.values())]
        return any(table[name].null_count < len(table) for table in tables)

    def _digest(self, names: Sequence[str]) -> str:
        return digest_columns(self.table, names)

    def _image_hashes(self) -> set[str]:
        found: set[str] = set()
        for own in (self, *self.wordings.values()):
            for cell in own.table["images"].drop_null().to_pylist():
                found.update(from_json(cell))
            for cell in own.table["fewshot"].drop_null().unique().to_pylist():
                found.update(name for each in from_json(cell) for name in each["images"])
        return found

    @cached_property
    def uses(self) -> list[str]:
        """The optional columns that some scenario fills, in any wording."""
        return [name for name in OPTIONAL_COLUMNS if self.fills(name)]

    @cached_property
    def own_settings(self) -> list[dict[str, Any]]:
        """Each distinct `generation` among those that ask for text."""
        if "generation" not in self.uses:
            return [{}]
        rows = rows_of(self.select("generation", "continuations"))
        return [from_json(each or "{}") for each in {own for own, pairs in rows if not pairs}]

    @cached_property
    def sent_hash(self) -> str:
        used = [name for name in SENT_COLUMNS if name not in OPTIONAL_COLUMNS or name in self.uses]
        others = {name: own.sent_hash for name, own in self.wordings.items()}
        return _joined(self._digest(used), others)

    @cached_property
    def labels_hash(self) -> str:
        others = {name: own.labels_hash for name, own in self.wordings.items()}
        return _joined(self._digest(LABEL_COLUMNS), others)

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.column("scenario_id").to_pylist())}

    @cached_property
    def clusters(self) -> NDArray[np.int64]:
        """A code for each scenario's cluster. One that names none is a cluster of its own."""
        codes: dict[str | int, int] = {}
        names = enumerate(self.column("cluster").to_pylist())
        return np.array(
            [codes.setdefault(name or row, len(codes)) for row, name in names], np.int64
        )

    @cached_property
    def slices(self) -> dict[tuple[str, str], list[int]]:
        """The positions of the scenarios in each slice and value."""
        members = defaultdict(list)
        for row, slices in enumerate(self.column("slices").to_pylist()):
            for pair in from_json(slices).items():
                members[pair].append(row)
        return dict(sorted(members.items()))

    @cached_property
    def tasks(self) -> list[Task | None]:
        return [text and task_of(text) for text in self.column("task").to_pylist()]

    def under(self, condition: str | None) -> "Scenarios":
        """As a condition asks them. Baselines, which have none, get the suite's own."""
        return self.wordings.get(condition or "", self)

    def with_wordings(self, wordings: Mapping[str, "Scenarios"]) -> "Scenarios":
        """Each must have the same ids."""
        images, tables = dict(self.images), {}
        for name, own in wordings.items():
            images.update(own.images)
            tables[name] = own._rows(self.position)
        return Scenarios(self.table, images, tables)

    def only(self, ids: Collection[str]) -> "Scenarios":
        if unknown := [name for name in ids if name not in self.position]:
            raise BenchlockError(f"--filter: the suite has no scenario {', '.join(unknown)}")
        chosen = pc.field("scenario_id").isin(list(ids))
        wordings = {name: own.table.filter(chosen) for name, own in self.wordings.items()}
        table = pa.concat_tables(chunk.filter(chosen) for chunk in self.chunks())
        return Scenarios(table, self.images, wordings)

    def pick(self, ids: Iterable[str]) -> Iterator[Scenario]:
        """The scenarios with these ids, in that order."""
        remaining, size = iter(ids), chunk_rows(self.table, OBJECT_ROWS)
        while chunk := list(islice(remaining, size)):
            yield from scenarios_in(self._rows(chunk), self.images)

    def _rows(self, ids: Iterable[str]) -> pa.Table:
        rows = np.array([self.position[name] for name in ids], np.int64)
        # Arrow copies a whole column before it takes from it, so it is given only this stretch.
        first, last = (int(rows.min()), int(rows.max())) if len(rows) else (0, 0)
        return self.table[first : last + 1].take(rows - first)

    def __len__(self) -> int:
        return len(self.position)

    def __iter__(self) -> Iterator[Scenario]:
        return scenarios_in(self.table, self.images)


class FiledScenarios(Scenarios):
    """Scenarios with no image and no wording, whose texts stay in their file until needed."""

    def __init__(self, path: Path, source: IO[bytes] | None = None) -> None:
        self._path, self.images, self.wordings = path, {}, {}
        with reading(path):
            # Kept open, so that a checkout during a run cannot change what it asks.
            self._source = source or path.open("rb")
            weakref.finalize(self, self._source.close)
            self._file = SCENARIOS.open(path, self._source)
        groups = list(map(self._file.metadata.row_group, range(self._file.num_row_groups)))
        self._starts = [0, *accumulate(group.num_rows for group in groups)]
        self._groups = range(len(groups))
        self.is_long = _is_long(sum(group.total_byte_size for group in groups), self._starts[-1])
        self._turn, self._reader = threading.Lock(), ThreadPoolExecutor(1)
        self._columns: dict[str, pa.ChunkedArray] = {}
        self._lengths: dict[str, bytearray] = defaultdict(bytearray)
        self._filled: dict[str, bool] = {}

    @classmethod
    def spill(cls, chunks: Iterable[_Chunk]) -> Self:
        """Into a file with no name, which ends with the process however that ends."""
        source, lengths = TemporaryFile(), defaultdict[str, bytearray](bytearray)  # noqa: SIM115
        # One chunk is compressed while the next is made.
        with SCENARIOS.file(source) as file, ThreadPoolExecutor(1) as pool:
            writing = pool.submit(int)
            for chunk in chunks:
                stored = SCENARIOS.checked(_measured_and_quoted(chunk, lengths))
                writing.result()
                writing = pool.submit(file.write_table, stored)
            writing.result()
        filed = cls(Path("the scenarios' temporary file"), source)
        filed._lengths = lengths
        # Every plan needs both hashes, and a core can work on each.
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(partial(getattr, filed), ("sent_hash", "labels_hash")))
        return filed

    @cached_property
    def table(self) -> pa.Table:
        return pa.concat_tables([_ROWS.schema.empty_table(), *self.chunks()])

    def write(self, path: Path) -> None:
        with self._turn, replacing(path) as scratch, scratch.open("wb") as copy:
            self._source.seek(0)
            shutil.copyfileobj(self._source, copy)

    def column(self, name: str) -> pa.ChunkedArray:
        if (cells := self._columns.get(name)) is None:
            chunks = [part for chunk in self.chunks(name) for part in chunk[name].chunks]
            cells = pa.chunked_array(chunks, pa.string())
            if name in _SHORT_COLUMNS:
                self._columns[name] = cells
        return cells

    def chunks(self, *names: str) -> Iterator[pa.Table]:
        wanted = list(names or _ROWS.schema.names)
        read = dict.fromkeys([*wanted, *(_QUOTING if "inputs" in wanted else ())])
        for group in self._groups:
            with reading(self._path):
                chunk = _unquoted(self._read(group, *read))
            yield chunk.select(wanted)

    def stored(self) -> Iterator[pa.Table]:
        return map(self._read, self._groups)

    def fills(self, name: str) -> bool:
        if name not in self._filled:
            parts = (self._read(group, "scenario_id", name)[name] for group in self._groups)
            self._filled[name] = any(part.null_count < len(part) for part in parts)
        return self._filled[name]

    def pick(self, ids: Iterable[str]) -> Iterator[Scenario]:
        """With all that a model is sent, since whoever picks them will want that."""
        return self._scenarios((self.position[name] for name in ids), ("inputs",))

    def __iter__(self) -> Iterator[Scenario]:
        if not self.is_long:
            return (each for chunk in self.chunks() for each in scenarios_in(chunk, {}))
        return self._scenarios(range(len(self)), ("system", "prompt", "inputs", *self.uses))

    def _scenarios(self, rows: Iterable[int], unread: Collection[str]) -> Iterator[Scenario]:
        # Each reader keeps the stretch that it is in, since several may be at different places.
        stretches = {name: lru_cache(2)(self._cells(name)) for name in SCENARIOS.schema.names}

        def cell(row: int, name: str) -> Any:
            group = bisect_right(self._starts, row) - 1
            return stretches[name](group)[row - self._starts[group]]

        def value(row: int, name: str) -> Any:
            if name != "inputs":
                return field_of(name, cell(row, "scenario_id" if name == "id" else name))
            quotes = cell(row, "quotes")
            sent = {each: cell(row, each) for each in ("system", "prompt") if quotes}
            return quoted_values(cell(row, name), quotes, sent)

        unused = {name: field_of(name, None) for name in OPTIONAL_COLUMNS if name not in self.uses}
        names = ["id", *(each for each in _ROWS.schema.names[1:] if each not in {*unread, *unused})]
        for row in rows:
            known = {name: value(row, name) for name in names}
            yield _Unread.of(condition_system=None, _read=partial(value, row), **known, **unused)

    def _cells(self, name: str) -> Callable[[int], list[Any]]:
        """Gives a group's cells. Asked in order, it unpacks the next group on another thread."""
        last, ahead = -2, dict[int, Future[pa.Table]]()

        def of(group: int) -> list[Any]:
            nonlocal last, ahead
            if name in _SHORT_COLUMNS:
                start, stop = self._starts[group : group + 2]
                return list(self.column(name)[start:stop].to_pylist())
            if name == "prompt" and (group + 1) % _RELEASE_EVERY == 0:
                # Small blocks settle between the large ones, whose holes malloc then keeps unused.
                pa.default_memory_pool().release_unused()
            early, following = ahead.get(group), group + 1
            table = early.result() if early else self._read(group, name)
            goes_on = group == last + 1 and following in self._groups
            last, ahead = group, {}
            if goes_on:
                ahead = {following: self._reader.submit(self._read, following, name)}
            return list(table[name].to_pylist())

        return of

    def _read(self, group: int, *names: str) -> pa.Table:
        with self._turn, reading(self._path):
            return SCENARIOS.group(self._file, group, *names)

    def _digest(self, names: Sequence[str]) -> str:
        # A hash starts with every cell's length, so a file that was not just written is read twice.
        if not self._lengths:
            lengths = defaultdict[str, bytearray](bytearray)
            with reading(self._path):
                for chunk in self.stored():
                    _measure(_unquoted(SCENARIOS.checked(chunk)), lengths)
            self._lengths = lengths
        return digest_cells(
            (name, bytes(self._lengths[name]), (chunk[0] for chunk in self.chunks(name)))
            for name in names
        )


class _Unread(Scenario):
    """A scenario that reads each of its missing fields from the file, whenever it is asked for."""

    __slots__ = ("_read",)
    _read: Callable[[str], Any]

    @classmethod
    def of(cls, **known: Any) -> Scenario:
        scenario = object.__new__(cls)
        for name, value in known.items():
            object.__setattr__(scenario, name, value)
        return scenario

    def __getattr__(self, name: str) -> Any:
        if name not in _ROWS.schema.names:
            raise AttributeError(name)
        return self._read(name)

    def __reduce_ex__(self, _: object) -> tuple[Callable[[], Scenario], tuple[()]]:
        whole = {each.name: getattr(self, each.name) for each in fields(self)}
        return partial(Scenario, **whole), ()

    def __eq__(self, other: object) -> bool:
        names = (each.name for each in fields(self))
        return isinstance(other, Scenario) and all(
            getattr(self, name) == getattr(other, name) for name in names
        )


def _is_long(size: int, rows: int) -> bool:
    return size > max(CHUNK_BYTES, rows * _LONG_ROW_BYTES)


def _chunks(rows: Iterator[Row], images: dict[str, bytes]) -> Iterator[_Chunk]:
    """Adds the rows' images to `images`."""
    for chunk in iter(lambda: _next_chunk(rows), []):
        images.update(pair for _, new in chunk for pair in new.items())
        yield [cells for cells, _ in chunk]


def _table(chunk: _Chunk) -> pa.Table:
    try:
        return _ROWS.table(chunk)
    except (UnicodeError, pa.ArrowTypeError) as error:
        raise BenchlockError(f"a scenario's prompt, system or cluster: {error}") from None


def _measure(table: pa.Table, lengths: Mapping[str, bytearray]) -> None:
    for name in _ROWS.schema.names:
        if name in table.column_names:
            lengths[name].extend(lengths_of(table[name]))


def _measured_and_quoted(chunk: _Chunk, lengths: Mapping[str, bytearray]) -> pa.Table:
    """The whole inputs repeat the prompt, so they are not copied into a table first."""
    table = _table([(*row[:_INPUTS], "", *row[_INPUTS + 1 :]) for row in chunk])
    _measure(table.drop_columns("inputs"), lengths)
    cells = dict(zip(_ROWS.schema.names, zip(*chunk, strict=True), strict=True))
    # Their JSON is ASCII, so its characters count its bytes.
    lengths["inputs"].extend(np.array(list(map(len, cells["inputs"])), "<i8").tobytes())
    return _quoting(table, zip(cells["inputs"], cells["prompt"], cells["system"], strict=True))


def _quoted(table: pa.Table) -> pa.Table:
    """As a file holds it."""
    if (pc.max(pc.binary_length(table["inputs"])).as_py() or 0) >= LONG:
        return _quoting(table, rows_of(table, "inputs", "prompt", "system"))
    return _filled(table, SCENARIOS.schema)


def _quoting(table: pa.Table, texts: Iterable[tuple[Any, ...]]) -> pa.Table:
    cells = (
        without_quotes(inputs, {"prompt": prompt, "system": system})
        if len(inputs) >= LONG
        else (inputs, None)
        for inputs, prompt, system in texts
    )
    table = table.drop_columns("inputs")
    for name, column in zip(("inputs", "quotes"), zip(*cells, strict=True), strict=True):
        table = table.append_column(name, pa.array(column, pa.string()))
    return _filled(table, SCENARIOS.schema)


def _unquoted(table: pa.Table) -> pa.Table:
    if "quotes" not in table.column_names or table["quotes"].null_count == len(table):
        return table
    place = table.column_names.index("inputs")
    cells = pa.array([with_quotes(*row) for row in rows_of(table, *_QUOTING)], pa.string())
    return table.set_column(place, table.field(place), cells)


def _next_chunk(rows: Iterator[Row]) -> list[Row]:
    chunk, size = [], 0
    for row in islice(rows, CHUNK_ROWS):
        chunk.append(row)
        size += sum(len(cell) for cell in row[0] if type(cell) is str)
        if size > CHUNK_BYTES:
            break
    return chunk


def _joined(own_hash: str, of_wordings: Mapping[str, str]) -> str:
    return digest([own_hash, of_wordings]) if of_wordings else own_hash


def _filled(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """With nulls in the columns that it lacks."""
    columns = [
        table[field.name] if field.name in table.column_names else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)
