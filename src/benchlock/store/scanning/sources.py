"""Scanning files and tables. One pass of RE2 over a whole column leaves few cells for Python."""

import codecs
import hashlib
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchlock.core.variables import variables
from benchlock.store.images import media_type
from benchlock.store.parquet import in_chunks, rows_at_once
from benchlock.store.scanning.rules import EMAIL, HOME, HOST, KEY, RULES, VARIABLE, Rule

_CHUNK_BYTES = 4 * 2**20
_CHUNK_ROWS = 5_000
# No rule looks further than this from its hint.
_OVERLAP_BYTES = 2_000
# An escape can hide any hint, so a cell that has one is looked at too.
_ESCAPE = r"\\u00[2-7]|\\/|\\Users\\"
_STREAM = r"^\W{0,4}(data|event|id|retry|):"
_PIECE = re.compile(
    rb'"(?:content|text|reasoning|reasoning_content|thinking|refusal|arguments|partial_json)"'
    rb'\s*:\s*"((?>[^"\\]|\\.)*+)"'
)
# An image's metadata is text. Shorter runs occur by chance among its pixels, and some look like
# an address.
_TEXT_IN_IMAGE = re.compile(rb"[ -~]{14,}")


class Leak(NamedTuple):
    kind: str
    name: str
    """The same wherever and whenever this value is found. It is what a user allows."""
    glimpse: str
    """Enough to recognise the value by, and never the whole of a secret."""
    place: str


def scan_texts(texts: Mapping[str, str | bytes]) -> Iterator[Leak]:
    names = list(texts)
    cells = pa.array(list(texts.values()), pa.large_binary())
    return _scan(cells, lambda index, line: f"{names[index]}, line {line}")


def scan_files(files: Mapping[str, Path]) -> Iterator[Leak]:
    """The keys are how places name the files. They are published too, so they are scanned."""
    yield from _scan(pa.array(list(files), pa.large_binary()), lambda *_: "the name of a file")
    chunk: dict[str, bytes] = {}
    size = 0
    for name, path in files.items():
        if path.suffix.lower() == ".parquet" and (leaks := _scan_parquet(name, path)) is not None:
            yield from leaks
            continue
        if path.suffix.lower() == ".xlsx" and (leaks := _scan_workbook(name, path)) is not None:
            yield from leaks
            continue
        if path.stat().st_size > _CHUNK_BYTES and _is_plain_text(path):
            yield from _scan_lines(name, path)
            continue
        content = path.read_bytes()
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            content = content.decode("utf-16", errors="replace").encode()
        chunk[name], size = content, size + len(content)
        if size > _CHUNK_BYTES:
            yield from scan_texts(chunk)
            chunk, size = {}, 0
    yield from scan_texts(chunk)


def _is_plain_text(path: Path) -> bool:
    """Whether it can be scanned in pieces. Images, streamed replies and UTF-16 cannot."""
    with path.open("rb") as file:
        start = file.read(16)
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return not (is_wide or media_type(start) or re.match(_STREAM.encode(), start))


def _scan_lines(name: str, path: Path) -> Iterator[Leak]:
    """A stretch at a time. Each starts with the end of the last, so no leak falls between two."""
    before, lines, seen = 0, list[bytes](), set[Leak]()

    def place(_: int, line: int) -> str:
        return f"{name}, line {before + line}"

    with path.open("rb", buffering=2**20) as file:
        while more := file.readlines(_CHUNK_BYTES):
            lines += more
            leaks = list(_scan(pa.array([b"".join(lines)], pa.large_binary()), place))
            yield from (each for each in leaks if each not in seen)
            sizes = enumerate(accumulate(map(len, reversed(lines))), start=1)
            kept = next((count for count, size in sizes if size > _OVERLAP_BYTES), len(lines))
            before, lines, seen = before + len(lines) - kept, lines[-kept:], set(leaks)


def _scan_parquet(name: str, path: Path) -> list[Leak] | None:
    """None for a file that only has the name of one."""
    try:
        with pq.ParquetFile(path) as file:
            leaks = list(scan_texts({f"{name}, metadata": repr(file.metadata.metadata)}))
            rows = 0
            for chunk in file.iter_batches(rows_at_once(file, _CHUNK_ROWS), use_threads=False):
                leaks += scan_table(name, chunk, rows)
                rows += len(chunk)
            return leaks
    except pa.ArrowInvalid:
        return None


def _scan_workbook(name: str, path: Path) -> list[Leak] | None:
    """Its other sheets and its comments are published too. None if it is no workbook."""
    try:
        with ZipFile(path) as book:
            parts = ({f"{name}, {each}": book.read(each)} for each in book.namelist())
            return [leak for each in parts for leak in scan_texts(each)]
    except (BadZipFile, zlib.error):
        return None


def scan_table(name: str, table: pa.Table | pa.RecordBatch, first_row: int = 0) -> Iterator[Leak]:
    for chunk in in_chunks(table):
        yield from _scan_chunk(name, chunk, first_row)
        first_row += len(chunk)


def _scan_chunk(name: str, table: pa.Table | pa.RecordBatch, first_row: int) -> Iterator[Leak]:
    def place(column: str, index: int, _line: int) -> str:
        if "scenario_id" not in table.column_names:
            return f"{name}, row {first_row + index + 1}, column {column}"
        return f"{name}, scenario {table['scenario_id'][index]}, column {column}"

    for field, cells in zip(table.schema, table.columns, strict=True):
        if pa.types.is_nested(field.type) or pa.types.is_dictionary(field.type):
            values = cells.to_pylist()
            cells = pa.array([repr(_without_pixels(cell)) for cell in values], pa.large_string())
        if pa.types.is_primitive(cells.type) or pa.types.is_decimal(cells.type):
            continue
        if cells.null_count < len(cells):
            yield from _scan(cells.cast(pa.large_binary()), partial(place, field.name))


def _scan(cells: pa.Array | pa.ChunkedArray, place: Callable[[int, int], str]) -> Iterator[Leak]:
    if not len(cells):
        return
    if isinstance(cells, pa.ChunkedArray):
        # RE2 is compiled anew for each chunk.
        cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    cells = _with_joined_streams(cells)
    # A suite, or a run that an older release made, may hold a secret of no known form.
    own, rules = variables().secrets, [*RULES]
    if own.hints:
        rules.append(Rule(VARIABLE, "|".join(own.hints), own.found_in))
    if not (rows := _matching(cells, "|".join([*(rule.hint for rule in rules), _ESCAPE]))):
        return
    texts = [_unescaped(cells[row].as_py()) for row in rows]
    suspects = pa.array(texts, pa.large_binary())
    found: dict[int, list[tuple[int, str, str]]] = {}
    for rule in rules:
        for index in _matching(suspects, rule.hint):
            matches = ((at, rule.kind, value) for at, value in rule.find(texts[index]))
            found.setdefault(index, []).extend(matches)
    for index in sorted(found):
        for line, kind, value in _by_line(texts[index], found[index]):
            name = f"{kind}-{hashlib.sha256(value.encode()).hexdigest()[:10]}"
            yield Leak(kind, name, _glimpse(kind, value), place(rows[index], line))


def _with_joined_streams(cells: pa.Array) -> pa.Array:
    """A model's stream spreads a secret over many events, so its text is added in one piece."""
    if not (rows := _matching(cells, _STREAM)):
        return cells
    contents = cells.to_pylist()
    for row in rows:
        contents[row] += b"\n" + b"".join(_PIECE.findall(contents[row]))
    return pa.array(contents, pa.large_binary())


def _matching(cells: pa.Array, pattern: str) -> list[int]:
    return list(pc.indices_nonzero(pc.match_substring_regex(cells, pattern)).to_pylist())


def _without_pixels(cell: Any) -> Any:
    if isinstance(cell, dict):
        return {key: _without_pixels(inner) for key, inner in cell.items()}
    if isinstance(cell, list):
        return list(map(_without_pixels, cell))
    is_image = isinstance(cell, bytes) and media_type(cell)
    return b"\n".join(_TEXT_IN_IMAGE.findall(cell)) if is_image else cell


def _unescaped(cell: bytes) -> str:
    """Without JSON's escapes, however deeply nested. Lines keep their numbers."""
    text: str = _without_pixels(cell).decode(errors="replace")
    if "\\" not in text:
        return text
    text = re.sub(r"\\{2,}", r"\\", text).replace(":\\Users\\", ":/Users/")
    text = re.sub(r"\\u00([2-7][0-9a-fA-F])", lambda code: chr(int(code[1], 16)), text)
    text = re.sub(r"\\(?:[bfnrt]|u001[bB]\[[0-9;]{0,20}m|u[0-9a-fA-F]{4})", " ", text)
    return text.replace('\\"', '"').replace("\\/", "/")


def _by_line(text: str, found: Sequence[tuple[int, str, str]]) -> Iterator[tuple[int, str, str]]:
    """Where rules overlap, as on a key that two of them know, the first and longest stands."""
    line, counted_to, covered_to = 1, 0, 0
    for at, kind, value in sorted(found, key=lambda each: (each[0], -len(each[2]))):
        if at >= covered_to:
            line += text.count("\n", counted_to, at)
            counted_to, covered_to = at, at + len(value)
            yield line, kind, value


def _glimpse(kind: str, value: str) -> str:
    shown = {
        KEY: min(6, len(value) // 4),
        VARIABLE: min(6, len(value) // 4),
        EMAIL: 2,
        HOME: value.rfind("/") + min(3, len(value.rpartition("/")[2])),
        HOST: len(value) // 2,
    }
    return value[: shown[kind]] + "…"
