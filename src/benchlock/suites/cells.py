"""Cells that hold more than a value: lists, options, tools and images."""

import json
from base64 import b64decode
from binascii import Error as Base64Error
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchlock.core.documents import read_text, read_yaml
from benchlock.core.errors import BenchlockError
from benchlock.core.scenario import Scenario
from benchlock.store.images import media_type
from benchlock.suites.cases.json_files import parse_json
from benchlock.suites.cases.links import name_in
from benchlock.suites.cases.rows import MAX_CASE_BYTES
from benchlock.suites.choices import options_in
from benchlock.suites.tools import standard_tools


def list_in(cell: Any, column: str) -> list[Any]:
    """A CSV holds a list as JSON. An empty cell is an empty list."""
    if isinstance(cell, str):
        try:
            cell = json.loads(cell) if cell.strip() else None
        except (ValueError, RecursionError):
            raise ValueError(
                f"{column} is not a list; write it as JSON, with double quotes: {cell!r:.60}"
            ) from None
    if not isinstance(cell, list | None):
        raise ValueError(f"{column} is not a list: {cell!r:.60}")
    return cell or []


def one_or_list_in(cell: Any, column: str) -> list[Any]:
    if isinstance(cell, str) and cell.strip():
        is_list = cell.strip()[0] + cell.strip()[-1] == "[]"
        return list_in(cell, column) if is_list else [cell]
    return [cell] if isinstance(cell, bytes | dict) else list_in(cell, column)


def options_of(values: Mapping[str, Any], columns: Sequence[str]) -> list[str]:
    cells = [values[name] for name in columns]
    if len(cells) == 1:
        cells = list(cells[0].values()) if type(cells[0]) is dict else list_in(cells[0], columns[0])
    # A case with fewer options than the rest leaves its last columns empty.
    while cells and cells[-1] in (None, ""):
        cells = cells[:-1]
    return options_in(cells)


def tools_in(name: str | None, folder: Path, version: int) -> list[Any] | None:
    """None where `name` is a column's, and no file's."""
    if not (name and name.lower().endswith((".json", ".yaml", ".yml"))):
        return None
    path = folder / name
    tools = parse_json(read_text(path), name) if path.suffix.lower() == ".json" else read_yaml(path)
    if not (isinstance(tools, list) and tools):
        raise BenchlockError(f"{name}: give a list of tools, as {{name, description, parameters}}")
    try:
        return standard_tools(tools, version)
    except ValueError as error:
        raise BenchlockError(f"{name}: {error}") from None


def image_sources(cell: Any, column: str) -> Iterator[bytes | str]:
    for each in one_or_list_in(cell, column):
        # Hugging Face stores an image as {bytes, path}.
        source = each.get("bytes") or each.get("path") if isinstance(each, dict) else each
        if not isinstance(source, bytes | str):
            raise ValueError(f"images: give a path or bytes, not {each!r:.60}")
        yield source


def case_bytes(scenario: Scenario) -> int:
    return len(scenario.prompt.encode(errors="replace")) + sum(map(len, scenario.images))


def require_room(size: int, frozen: int) -> None:
    """`frozen` is the size of the largest case in a plan that binds."""
    if size > max(MAX_CASE_BYTES, frozen):
        raise ValueError(
            f"with its images, the case is larger than {MAX_CASE_BYTES // 2**20} MiB; shrink them"
        )


def image_size(cell: bytes | str, folder: Path) -> int:
    """Known before a file is read. Whatever is wrong with the cell is left to `image_in`."""
    if isinstance(cell, bytes):
        return len(cell)
    if cell.strip().startswith("data:"):
        return len(cell.strip().partition(",")[2].rstrip("=")) * 3 // 4
    with suppress(OSError, ValueError):
        return image_path(cell, folder).stat().st_size
    return 0


def image_path(cell: str, folder: Path) -> Path:
    return folder / name_in(cell.strip())


def image_in(cell: bytes | str, folder: Path) -> bytes:
    """From bytes, a data URL, or a path from `folder`."""
    data = cell if isinstance(cell, bytes) else _fetched(cell.strip(), folder)
    if not media_type(data):
        raise ValueError(f"images: {cell!r:.60} is not a PNG, JPEG, GIF or WebP file; convert it")
    return data


def _fetched(source: str, folder: Path) -> bytes:
    if source.startswith(("http://", "https://")):
        raise ValueError(f"images: {source:.80} could change after the freeze; download it")
    try:
        if source.startswith("data:"):
            return b64decode(source.partition(",")[2])
        with (path := image_path(source, folder)).open("rb") as file:
            return file.read(path.stat().st_size)  # A device has no size, and no end.
    except Base64Error:
        raise ValueError(f"images: {source:.40}… is not valid base64") from None
    except OSError as error:
        raise ValueError(
            f"images: {source:.80} cannot be read ({error.strerror}); a path starts at the "
            "folder of the cases"
        ) from None
