"""promptfoo's tests as rows: `vars`, a config's `tests` and `defaultTest`, and `__expected`.

A test's variables and metadata become columns, beside `assert`, `threshold` and `description`.
"""

import csv
import math
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any

from benchlock.core.errors import BenchlockError
from benchlock.suites.cases import read_rows
from benchlock.suites.cases.files import CaseFiles, local_files
from benchlock.suites.cases.links import LINK, is_link, name_in
from benchlock.suites.cases.rows import Columns, Row, fold
from benchlock.suites.cases.yaml_files import yaml_value

_LABELS = ("assert", "threshold", "description")
_TEST_KEYS = {*_LABELS, "vars", "metadata", "options"}
_MARKS = {"assert", "options", "provider", "providerOutput"}
_OPTIONS = {"disableVarExpansion", "disableDefaultAsserts", "runSerially"}
# The suite gives the prompt and the experiment the models. The rest decide no verdict.
_CONFIG_KEYS = {
    *("tests", "defaultTest", "prompts", "providers", "targets", "description", "tags", "env"),
    *("metadata", "outputPath", "sharing", "evaluateOptions", "commandLineOptions", "tracing"),
    *("derivedMetrics", "writeLatestResults", "assertionTemplates", "$schema"),
}
_INSTEAD = {
    "options.provider": "name the judge in suite.yaml, as scorer: {name: assertions, judge: NAME}",
    "provider": "list the models in the experiment",
    **dict.fromkeys(
        ("options.prefix", "options.suffix", "__prefix", "__suffix"), "put it in the `prompt`"
    ),
}
_MOST_COMBINATIONS = 10_000
_MOST_FILES_DEEP = 8
_VARIABLE = re.compile(r"\{\{-?\s*(\w+)")

# In a CSV, any other text before a colon is part of an expected answer.
_TYPES = (
    "i?contains(?:-all|-any)?|(?:contains|is)-(?:html|json|sql|xml)|equals|regex|starts-with|cost"
    "|latency|llm-rubric|python|javascript|ruby|webhook|similar(?::(?:cosine|dot|euclidean))?"
    "|(?:agent|search)-rubric|(?:answer|conversation)-relevance|[bg]leu|classifier|meteor|pi"
    "|context-(?:faithfulness|recall|relevance)|factuality|finish-reason|g-eval|guardrails"
    "|is-refusal|is-valid-[a-z-]+-call|levenshtein|model-graded-[a-z]+|moderation|rouge-[lns]"
    "|perplexity(?:-score)?|tool-call-f1|skill-used|trajectory:[a-z-]+|trace-[a-z-]+|word-count"
)
_EXPECTED = re.compile(rf"((?:not-)?(?:{_TYPES}))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_OTHER_NAMES = {"grade": "llm-rubric", "fn": "javascript", "eval": "javascript"}
_USUAL_TYPES = [
    *(f"{case}contains{part}" for case in ("", "i") for part in ("", "-all", "-any")),
    *("equals", "regex", "starts-with", "is-json", "contains-json", "llm-rubric", "python"),
    *("javascript", "similar", "cost", "latency"),
]
# A name before a colon, or one that stands alone and is no plain word.
_LIKE_A_TYPE = re.compile(r"([A-Za-z_ -]{1,30})(?:\([^)]*\)\s*)?:|([A-Za-z]+[-_][A-Za-z_-]+)$")
_DEFAULT_LIMIT = 0.75
_SPECIAL = re.compile(
    r"__(expected|description|threshold|metric|metadata|config:|prefix|suffix|provideroutput)"
)
_CONFIG_COLUMN = re.compile(r"__config:__expected([1-9]\d*)?:threshold")


class _Columns(Columns):
    def spelling(self, title: str) -> str:
        """An assertion names a variable as its test spells it."""
        is_variable = "assert" in self._wanted and not _SPECIAL.match(title.strip().lower())
        return title.strip() if is_variable else super().spelling(title)

    def require(self, present: Collection[str], place: str) -> None:
        noted = {fold(name.removeprefix("__metadata:")) for name in present}
        found = (name for name in self.required if "assert" in self._wanted and fold(name) in noted)
        super().require(dict.fromkeys([*present, *found]), place)

    def is_foreign(self, record: Any) -> bool:
        """A record that has the suite's columns is a plain case, whatever else it has."""
        if not isinstance(record, dict):
            return is_link(record)
        if "vars" in record:
            is_plain = self.required and self.are_in(record) and "assert" not in record
            return not (is_plain or self.reaches("vars"))
        if _is_config(record):
            return not (self.required and self.are_in(record))
        return not (self.required or _MARKS.isdisjoint(record))


def _is_config(record: dict[str, Any]) -> bool:
    return "tests" in record and (
        not {"prompts", "providers", "defaultTest"}.isdisjoint(record)
        or record.keys() <= _CONFIG_KEYS | {"scenarios", "extensions"}
    )


@dataclass
class _Test:
    """A test, or a config's `defaultTest`."""

    variables: dict[str, Any] = field(default_factory=dict)
    cells: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    folders: Mapping[str, Path | None] = field(default_factory=dict)
    """By column, where its link starts. With none, it is not followed."""

    def over(self, default: "_Test") -> "_Test":
        options = default.options | self.options
        shared = None if options.get("disableDefaultAsserts") else default.cells.get("assert")
        cells = {"threshold": default.cells.get("threshold")} | self.cells
        cells["assert"] = [*_listed(shared), *_listed(cells.get("assert"))]
        variables, metadata = default.variables | self.variables, default.metadata | self.metadata
        return _Test(variables, cells, metadata, options, {**default.folders, **self.folders})


class RowReader:
    """Reads plain cases and promptfoo's alike, and the files that their cells link to."""

    def __init__(
        self,
        files: CaseFiles,
        required: Collection[str],
        optional: Collection[str],
        binary: Collection[str],
        lists: Collection[str],
        version: int,
        reads_links: bool,
    ) -> None:
        """`lists` are the columns in which a list is one value, and no set of tests."""
        self._files, self._required, self._optional = files, required, optional
        self._binary, self._lists = binary, set(map(fold, lists))
        self._columns = _Columns(required, optional, binary)
        # To version 1, file:// is text like any other, and __expected a column of notes.
        self._reads_special = "assert" in optional or (version > 1 and "__expected" not in required)
        self._reads_links = reads_links and version > 1

    def read(self, path: Path, default: _Test | None = None, depth: int = 0) -> Iterator[Row]:
        columns = self._columns
        if default:
            given = set(map(fold, default.variables | default.metadata))
            required = [name for name in self._required if fold(name) not in given]
            columns = _Columns(required, [*self._required, *self._optional], self._binary)
        # Text from the hub is a stranger's, and names no file here.
        start = None if self._files.is_fetched(path) else path.parent
        for row in read_rows(path, columns):
            if row.foreign is not None:
                yield from self._entry(row.foreign, row.place, start, default, depth)
            elif default or (self._reads_special and any(map(_SPECIAL.match, row.values))):
                yield from self._rows(_from_columns(row, start), row.place, default)
            elif self._links_in(row):
                folders = dict.fromkeys(map(fold, row.values), start)
                yield self._linked(row._replace(written=dict(row.values)), folders)
            else:
                yield row

    def _entry(
        self, entry: Any, place: str, folder: Path | None, default: _Test | None, depth: int
    ) -> Iterator[Row]:
        """A test, a config, or the name of files that hold more."""
        if isinstance(entry, str) and folder:
            if depth >= _MOST_FILES_DEEP:
                raise BenchlockError(f"{place}: {entry} leads back to itself; remove it")
            for path in self._files.linked(entry, folder, place):
                for row in self.read(path, default, depth + 1):
                    yield row if row.folder.parts else row._replace(folder=path.parent)
        elif isinstance(entry, dict) and _is_config(entry):
            name = place.rpartition(" line ")[0] or place
            _refuse(entry.keys() - _CONFIG_KEYS, name)
            if written := entry.get("defaultTest"):
                default = self._test(*self._opened(written, folder), f"{name} defaultTest")
            tests = entry["tests"] if isinstance(entry["tests"], list) else [entry["tests"]]
            for number, test in enumerate(tests, start=1):
                yield from self._entry(test, f"{name} test {number}", folder, default, depth)
        else:
            yield from self._rows(self._test(entry, folder, place), place, default)

    def _opened(self, value: Any, folder: Path | None) -> tuple[Any, Path | None]:
        """`vars` and `defaultTest` may each be kept in a file, where their own links then start."""
        if not (folder and isinstance(value, str)):
            return value, folder
        return self._files.links.value(value, folder), (folder / name_in(value)).parent

    def _test(self, record: Any, folder: Path | None, place: str) -> _Test:
        if not isinstance(record, dict):
            raise BenchlockError(f"{place}: not a test; give it `vars` and `assert`")
        parts = {key: record.get(key) or {} for key in ("vars", "metadata", "options")}
        parts["vars"], start = self._opened(parts["vars"], folder)
        for key in (key for key, part in parts.items() if not isinstance(part, dict)):
            raise BenchlockError(f"{place}: {key} must hold names and their values")
        cells = {key: value for key, value in record.items() if key not in parts}
        unknown = {key for key in cells.keys() - _TEST_KEYS if not self._columns.reaches(key)}
        _refuse(unknown | {f"options.{key}" for key in parts["options"].keys() - _OPTIONS}, place)
        _refuse({f"vars.{key}" for key in parts["vars"].keys() & {"assert", "threshold"}}, place)
        folders = dict.fromkeys(map(fold, cells), folder)
        folders |= dict.fromkeys(map(fold, parts["vars"]), start)
        return _Test(parts["vars"], cells, parts["metadata"], parts["options"], folders)

    def _rows(self, test: _Test, place: str, default: _Test | None) -> Iterator[Row]:
        whole = test.over(default) if default else test
        _refuse_templates(whole.variables, place)
        values = {name: self._expanded(whole, name) for name in whole.variables}
        if math.prod(map(len, values.values())) > _MOST_COMBINATIONS:
            raise BenchlockError(f"{place}: its lists make over {_MOST_COMBINATIONS:,} tests")
        notes = {name: value for name, value in whole.metadata.items() if name not in _LABELS}
        for combination in product(*values.values()):
            chosen = dict(zip(values, combination, strict=True))
            record = {**notes, "metadata": whole.metadata, **whole.cells, **chosen}
            own = (name for name in chosen if name in test.variables or values[name][1:])
            written = test.cells | {name: chosen[name] for name in own}
            row = self._columns.plain_row(record, place)._replace(written=written)
            yield self._linked(row, whole.folders)

    def _expanded(self, test: _Test, name: str) -> list[Any]:
        """A list of texts, or a pattern of files, stands for one test for each."""
        value, folder = test.variables[name], test.folders.get(fold(name))
        if test.options.get("disableVarExpansion") or fold(name) in self._lists:
            return [value]
        if folder and self._reads_links and is_link(value) and "*" in value:
            paths = local_files(folder, value)
            return [LINK + os.path.relpath(path, folder) for path in paths] or [value]
        return value if isinstance(value, list) and value and isinstance(value[0], str) else [value]

    def _links_in(self, row: Row) -> list[str]:
        """The columns whose files are needed. An assertion may use any variable."""
        names = row.values if "assert" in self._optional else self._required
        linked = (name for name in names if is_link(row.values[name]) and self._reads_links)
        return [name for name in linked if name not in (*self._binary, "assert")]

    def _linked(self, row: Row, folders: Mapping[str, Path | None]) -> Row:
        for name in self._links_in(row):
            if folder := folders.get(fold(name)):
                try:
                    row.values[name] = self._files.links.text(row.values[name], folder)
                except BenchlockError as error:
                    raise BenchlockError(f"{row.place}: {name}: {error}") from None
        return row


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):
        value = yaml_value(value, "assert") if value.strip() else None
    return value if isinstance(value, list) else [] if value is None else [value]


def _refuse(keys: Collection[str], place: str) -> None:
    if keys:
        advice = _INSTEAD.get(min(keys), "correct it or remove it")
        raise BenchlockError(f"{place}: Benchlock cannot honour `{min(keys)}`; {advice}")


def _refuse_templates(variables: Mapping[str, Any], place: str) -> None:
    for name, value in variables.items():
        for other in _VARIABLE.findall(value) if isinstance(value, str) else ():
            if other in variables or other == "env":
                raise BenchlockError(
                    f"{place}: vars.{name} holds {{{{ {other} }}}}, and a variable is never "
                    "filled in; write its value out, or move it to the `prompt`"
                )


def _from_columns(row: Row, folder: Path | None) -> _Test:
    """A row of a spreadsheet, whose columns that start with __ are no variables."""
    folders, limits = dict.fromkeys(map(fold, row.values), folder), dict[int, float]()
    test = _Test(options={"disableVarExpansion": True}, folders=folders)
    expected: list[dict[str, Any]] = []
    for name, cell in row.values.items():
        text = "" if cell is None else str(cell).strip()
        if not _SPECIAL.match(name):
            (test.cells if name in _LABELS else test.variables)[name] = cell
        elif name.startswith("__metadata:"):
            test.metadata[name.removeprefix("__metadata:").removesuffix("[]")] = text
        elif not text or name in ("__metric", "__metadata"):
            continue
        elif name.startswith("__expected"):
            expected.append(_assertion(text, f"{row.place}: {name}"))
        elif name in ("__description", "__threshold"):
            test.cells[name[2:]] = text
        elif found := _CONFIG_COLUMN.fullmatch(name):
            limits[int(found[1] or 1)] = _threshold(text, f"{row.place}: {name}")
        else:
            _refuse([name.replace("output", "Output")], row.place)
    metric = {"metric": row.values["__metric"]} if row.values.get("__metric") else {}
    for number, assertion in enumerate(expected, start=1):
        assertion |= metric | ({"threshold": limits[number]} if number in limits else {})
    if expected:
        test.cells["assert"] = [*_listed(test.cells.get("assert")), *expected]
    return test


def _threshold(text: str, place: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise BenchlockError(f"{place}: {text!r:.40} is not a number") from None


def _refuse_misspelt_type(text: str, place: str) -> None:
    if not (found := _LIKE_A_TYPE.match(text)):
        return
    written = found[1] or found[2]
    name = re.sub("[ _]", "-", written.strip().lower())
    kind = re.sub("^(not-?|no-)", "", name)
    if close := get_close_matches(kind, _USUAL_TYPES, 1, 0.8):
        meant = "not-" * (kind != name) + close[0]
        raise BenchlockError(
            f"{place}: {written!r} is no type of assertion; write `{meant}`, or put `equals:` in "
            "front if the reply must be this text"
        )


def _assertion(text: str, place: str) -> dict[str, Any]:
    """From `type:value` or `type(threshold):value`. Anything else must equal the reply."""
    start, colon, rest = text.partition(":")
    if colon and start in _OTHER_NAMES:
        return {"type": _OTHER_NAMES[start], "value": rest.strip()}
    if is_link(text) and (script := re.search(r"\.(py|[cm]?[jt]s)(:[\w.]+)?$", text)):
        return {"type": "python" if script[1] == "py" else "javascript", "value": text}
    if not (found := _EXPECTED.fullmatch(text)):
        _refuse_misspelt_type(text, place)
        return {"type": "equals", "value": text}
    kind, limit, value = found.groups()
    is_limit = kind.removeprefix("not-") in ("cost", "latency")
    if is_limit and value and not limit:
        raise BenchlockError(f"{place}: a limit goes in brackets; write `{kind}({value.strip()})`")
    assertion: dict[str, Any] = {"type": kind}
    if value and kind.endswith(("-all", "-any")):
        parts = next(csv.reader([value.strip().replace("\n", " ")], skipinitialspace=True))
        assertion["value"] = [part.strip() for part in parts if part.strip()]
    elif value:
        assertion["value"] = value.strip()
    if limit or is_limit:
        assertion["threshold"] = float(limit or _DEFAULT_LIMIT)
    return assertion
