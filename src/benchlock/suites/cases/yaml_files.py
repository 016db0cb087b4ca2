"""YAML. A cell keeps its spelling, so `no`, `007` and `1.10` are text, as they are in a CSV."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from benchlock.checks.json_answers import MAX_NESTING
from benchlock.core.console import warn
from benchlock.core.documents import yaml_fault
from benchlock.core.errors import BenchlockError
from benchlock.core.versions import NEWEST, TEMPLATES
from benchlock.store.yaml_traps import check_nodes
from benchlock.suites.cases.rows import MAX_CASE_BYTES, TOO_LARGE, Columns, Row, read_text

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {"str", "int", "float", "bool", "null", "timestamp", "value", "map", "seq"}
_AROUND_CELLS = {"tests", "defaultTest", "vars", "metadata"}
# Unpacking an alias takes about this much memory for each value, besides its text.
_BYTES_A_VALUE = 8


def read_yaml_cases(path: Path, columns: Columns) -> Iterator[Row]:
    for document in _documents(read_text(path), path.name):
        for node in document.value if isinstance(document, yaml.SequenceNode) else [document]:
            place = f"{path.name} line {node.start_mark.line + 1}"
            if (record := _Values(path.name).of(node)) is None:
                continue
            if not (isinstance(record, dict) or columns.is_foreign(record)):
                raise BenchlockError(f"{place}: not a case; write each as `- column: value`")
            yield columns.row(record, place)


def yaml_value(text: str, name: str) -> Any:
    """The one value that a file holds."""
    documents = _documents(text, name)
    if len(documents) != 1:
        raise BenchlockError(f"{name} holds {len(documents)} YAML documents; give it one")
    return _Values(name).of(documents[0])


def _documents(text: str, name: str) -> list[yaml.Node]:
    try:
        depth = 0
        # The parser in C would overflow its stack.
        for event in yaml.parse(text, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise BenchlockError(f"{name}: YAML nested deeper than {MAX_NESTING} levels")
        documents = list(yaml.compose_all(text, yaml.CSafeLoader))
    except yaml.YAMLError as error:
        raise BenchlockError(f"{name}: {yaml_fault(error)}") from None
    for document in documents:
        check_nodes(document, text, name, NEWEST[TEMPLATES])
    return documents


class _Values:
    """Turns nodes into JSON values. It counts them, as a few aliases can stand for billions."""

    def __init__(self, name: str) -> None:
        self._name, self._room = name, MAX_CASE_BYTES

    def of(self, node: yaml.Node, keys: tuple[str, ...] = (), depth: int = 0) -> Any:
        is_scalar = isinstance(node, yaml.ScalarNode)
        self._room -= _BYTES_A_VALUE + (len(node.value) if is_scalar else 0)
        if self._room < 0 or depth > MAX_NESTING:
            raise BenchlockError(f"{self._place(node)}: {TOO_LARGE}")
        if node.tag.removeprefix(_TAG) not in _PLAIN_TAGS:
            raise BenchlockError(f"{self._place(node)}: YAML reads {node.tag} as a tag; quote it")
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, keys)
        if isinstance(node, yaml.SequenceNode):
            return [self.of(each, keys, depth + 1) for each in node.value]
        merged, own = dict[str, Any](), dict[str, Any]()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise BenchlockError(f"{self._place(key)}: put text that starts with {{ in quotes")
            if key.tag != f"{_TAG}merge":
                own[key.value] = self.of(value, (*keys, key.value), depth + 1)
                continue
            others = self.of(value, keys, depth + 1)
            for other in others if isinstance(others, list) else [others]:
                if not isinstance(other, dict):
                    raise BenchlockError(f"{self._place(key)}: << needs keys to merge")
                merged = other | merged
        return merged | own

    def _scalar(self, node: yaml.ScalarNode, keys: tuple[str, ...]) -> Any:
        text, kind = node.value, node.tag.removeprefix(_TAG)
        if kind == "null":
            return None
        if kind == "bool" and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if kind not in ("int", "float") or not _NUMBER.fullmatch(text):
            return text
        number = int(text) if kind == "int" else float(text)
        if str(number) == text:
            return number
        if _is_cell(keys) or not math.isfinite(number):
            return text
        if not {"assert", "threshold"} & {*keys}:
            warn(f"{self._place(node)}: YAML reads {text} as {number}; if it is text, quote it")
        return number

    def _place(self, node: yaml.Node) -> str:
        return f"{self._name} line {node.start_mark.line + 1}"


def _is_cell(keys: tuple[str, ...]) -> bool:
    """Whether a value is a column's or an assertion's own, and no part of an object."""
    inner = [key for key in keys if key not in _AROUND_CELLS]
    return keys[-2:] == ("assert", "value") or (len(inner) == 1 and inner != ["threshold"])
