"""JSON Lines, and JSON arrays. Both are read a case at a time, so that each has its line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchlock.checks.json_answers import MAX_NESTING, strict_json
from benchlock.core.errors import BenchlockError
from benchlock.core.verdict import FormatError
from benchlock.suites.cases.rows import Columns, Row, check_size, read_lines, read_text

_OPENING = re.compile(r"\s*\[\s*")
_OBJECT_A_LINE = re.compile(r"\s*\{.*\}[ \t]*\n")
_CONFIG = re.compile(r'\s*\{.*"tests"\s*:', re.DOTALL)
_COMMA = re.compile(r"\s*,\s*")
_CLOSING = re.compile(r"\s*\]\s*\Z")
_STRING_OR_NAN = re.compile(r'("(?>[^"\\]++|\\.)*+"?)|(?<![\w.-])(?:NaN|-?Infinity)(?![\w.])')
# Only finds where a case ends. Its integers stay text, since `int` refuses very long ones.
_SCANNER = json.JSONDecoder(parse_int=str)


def read_json_lines(path: Path, columns: Columns) -> Iterator[Row]:
    name = path.name
    for number, line in enumerate(read_lines(path), start=1):
        if line.strip():
            yield parse_case(line, columns, f"{name} line {number}")


def read_json(path: Path, columns: Columns) -> Iterator[Row]:
    name, text = path.name, read_text(path)
    if _OBJECT_A_LINE.match(text):
        yield from read_json_lines(path, columns)
        return
    if _CONFIG.match(text) and columns.is_foreign(whole := parse_json(text, name)):
        yield columns.row(whole, name)
        return
    if (gap := _OPENING.match(text)) is None:
        raise BenchlockError(
            f"{name}: not a JSON array; list the cases in [...], or use .jsonl for one per line"
        )
    if _CLOSING.match(text, gap.end()):
        return

    line, start, item = 1, 0, 0
    while gap:
        line += text.count("\n", start, gap.end())
        start, item = gap.end(), item + 1
        place = f"{name} line {line} (item {item})"
        try:
            _, end = _SCANNER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _syntax_error(f"{name} line {error.lineno}", error) from None
        except RecursionError:
            raise BenchlockError(
                f"{place}: JSON nested deeper than {MAX_NESTING} levels; correct this case"
            ) from None
        yield parse_case(text[start:end], columns, place)
        gap = _COMMA.match(text, end)
    if not _CLOSING.match(text, end):
        raise BenchlockError(f"{place}: follow this case with a comma, or end the file with ]")


def parse_case(text: str, columns: Columns, place: str) -> Row:
    finite = text
    try:
        record = parse_json(text, place)
    except BenchlockError:
        # Python writes NaN for a missing number. It matters only in a column that is used.
        if "NaN" not in text and "Infinity" not in text:
            raise
        finite = _STRING_OR_NAN.sub(lambda found: found[1] or "0", text)
        record = parse_json(finite, place)
    if not (isinstance(record, dict) or columns.is_foreign(record)):
        raise BenchlockError(f'{place}: not a JSON object; write each case as {{"column": value}}')
    if finite != text:
        row = columns.row(json.loads(text), place)
        used = row.foreign or columns.used(row)
        parse_json(json.dumps(used, ensure_ascii=False), place)
    return columns.row(record, place)


def parse_json(text: str, place: str) -> Any:
    check_size(text, place)
    try:
        return strict_json(text)
    except FormatError as error:
        if isinstance(error.__cause__, json.JSONDecodeError):
            raise _syntax_error(place, error.__cause__) from None
        raise BenchlockError(f"{place}: {error}; correct this case") from None


def _syntax_error(place: str, error: json.JSONDecodeError) -> BenchlockError:
    cause = error.msg.removesuffix(" at")
    return BenchlockError(f"{place}: not JSON ({cause} at column {error.colno}); correct it")
