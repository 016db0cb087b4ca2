"""Reading a suite's and a case's assertions into the case's scenario.

They are kept among its `inputs`, so they are labels: never sent, and open to amendment.
Whatever is wrong with one is found here, before any call.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from benchlock.core.documents import read_text, validated
from benchlock.core.errors import BenchlockError
from benchlock.core.scenario import ASSERT, DESCRIPTION, THRESHOLD, Scenario
from benchlock.core.versions import ASSERTIONS, JUDGE, PREFERENCE, PYTHON_TESTS, TEMPLATES, Versions
from benchlock.scorers.assertions.assertion import (
    COST,
    FILE,
    IN_METADATA,
    LATENCY,
    NOT,
    PYTHON,
    RUBRIC,
    SET,
    Assertion,
    assertions_in,
    flattened,
)
from benchlock.scorers.assertions.javascript import as_string
from benchlock.scorers.assertions.json_values import parse_yaml
from benchlock.scorers.assertions.python import function_in, module_of
from benchlock.scorers.assertions.scorer import built_in_of
from benchlock.scorers.assertions.text import ON_TEXT
from benchlock.scorers.built_in import BUILT_IN, LIKELIHOOD, built_in
from benchlock.scorers.grading import template_values
from benchlock.scorers.templated import Templated
from benchlock.scorers.usercode.templates import compile_value
from benchlock.suites.cases.files import CaseFiles
from benchlock.suites.cases.yaml_files import yaml_value
from benchlock.suites.choices import LETTERS
from benchlock.suites.definition import Definition

_PROMPTFOOS = (*ON_TEXT, RUBRIC, PYTHON, LATENCY, COST, SET)
# These score no reply by itself: one reads likelihoods, and one compares two models.
_BUILT_IN = [name for name in BUILT_IN if name not in (ASSERTIONS, LIKELIHOOD, PREFERENCE)]
_KEYS = {
    *("type", "value", "threshold", "weight", "metric"),
    *("config", "transform", "normalizeUnicode", ASSERT),
}
_TRANSFORM = re.compile(rf"{re.escape(IN_METADATA)}\w+(\.\w+)*")
_INSTEAD = {
    "javascript": "write it as `python`",
    "provider": "name the suite's one judge, as `scorer: {name: assertions, judge: MODEL}`",
}
# They are given the case's columns, so all of those are kept.
_READ_COLUMNS = {PYTHON, JUDGE, PYTHON_TESTS}


class AssertionReader:
    def __init__(self, definition: Definition, files: CaseFiles, versions: Versions) -> None:
        self._definition, self._files, self._versions = definition, files, versions
        self._judge = definition.scorer.get("judge")
        self._template = cache(partial(compile_value, as_string, versions[TEMPLATES]))
        self._content, self._parsed = cache(_content), cache(_parsed)

    def stated(self, scenario: Scenario, cells: Mapping[str, Any], folder: Path) -> Scenario:
        """The scenario with the suite's assertions, then its own. `folder` holds its file."""
        columns = {name: cell for name, cell in cells.items() if name != ASSERT}
        label = {"target": template_values(scenario)["target"]} if scenario.target else {}
        case = replace(scenario, inputs=columns | label)
        try:
            written, start = self._definition.assertions, self._files.folder
            shared = self._all(written, case, start, "the suite's assertion")
            if not (assertions := shared + self._all(cells.get(ASSERT), case, folder)):
                raise ValueError(
                    "it has no assertion, so any reply would pass; give it `assert`, or give "
                    "`target` to a scorer that needs one"
                )
            threshold = _number(cells.get(THRESHOLD))
        except (ValueError, BenchlockError) as error:
            raise ValueError(f"case {scenario.id}: {error}") from None
        is_read = any(each.kind in _READ_COLUMNS for each in flattened(assertions))
        kept = {name: cell for name, cell in columns.items() if is_read and _is_json(cell)}
        kept |= {name: cell for name, cell in scenario.inputs.items() if name != THRESHOLD}
        kept |= {DESCRIPTION: str(cells[DESCRIPTION])} if cells.get(DESCRIPTION) else {}
        kept |= {THRESHOLD: threshold} if threshold is not None or THRESHOLD in kept else {}
        dump = partial(Assertion.model_dump, mode="json", exclude_defaults=True, by_alias=True)
        return replace(scenario, inputs=kept | {ASSERT: list(map(dump, assertions))})

    def _all(
        self, written: Any, case: Scenario, folder: Path, noun: str = "assertion"
    ) -> list[Assertion]:
        assertions = []
        for number, each in enumerate(self._listed(written, folder), start=1):
            try:
                assertions.append(self._one(each, case, folder))
            except (ValueError, BenchlockError) as error:
                kind = f" ({each['type']})" if isinstance(each, dict) and "type" in each else ""
                raise ValueError(f"{noun} {number}{kind}: {error}") from None
        return assertions

    def _listed(self, written: Any, folder: Path) -> list[Any]:
        """A spreadsheet's cell holds the list as JSON or YAML."""
        if isinstance(written, str) and written.startswith(FILE):
            path = self._data_file(written, folder)
            written = self._parsed(read_text(path), path.name)
        elif isinstance(written, str):
            written = self._parsed(written, ASSERT)
        return written if isinstance(written, list) else [] if written is None else [written]

    def _one(self, written: Any, case: Scenario, folder: Path) -> Assertion:
        if not (isinstance(written, dict) and isinstance(written.get("type"), str)):
            raise ValueError(f"write it as {{type: contains, value: TEXT}}, not {written!r:.60}")
        # Parquet gives each assertion the keys of all the others, as nulls.
        keys = {key: each for key, each in written.items() if key in _KEYS and each is not None}
        options = {key: x for key, x in written.items() if key not in _KEYS and x is not None}
        kind = written["type"].removeprefix(NOT)
        _require_known(kind, options, written["type"])
        if not _is_json(keys.get("value")):
            raise ValueError("its value is read as a date, or is not JSON; put it in quotes")
        if "transform" in keys and not _TRANSFORM.fullmatch(str(keys["transform"])):
            raise ValueError(
                f"the key `transform` can only name what an application returned, as in "
                f"{IN_METADATA}sources; else use a `python` assertion, or the suite's `parser`"
            )
        if "transform" in keys and kind in (SET, LATENCY, COST):
            raise ValueError("it reads no text, so `transform` has no use here")
        if (ASSERT in keys) != (kind == SET):
            raise ValueError(f"`{ASSERT}` belongs to an {SET}, which needs it")
        if kind == SET:
            if not (members := self._all(keys[ASSERT], case, folder, "member")):
                raise ValueError("it is empty")
            keys[ASSERT] = members
        elif kind in _BUILT_IN and (kind not in _PROMPTFOOS or options or "value" not in keys):
            keys["options"] = self._options(kind, options, case)
        if "value" in keys:
            keys["value"] = self._value(kind, keys["value"], case, folder)
        if isinstance(keys.get("metric"), str):
            keys["metric"] = self._rendered(keys["metric"], case)
        assertion = validated(Assertion, keys, "its keys")
        self._try_out(assertion, case)
        return assertion

    def _options(self, kind: str, options: dict[str, Any], case: Scenario) -> dict[str, Any]:
        if kind == JUDGE and options.setdefault("model", self._named_judge()) != self._judge:
            raise ValueError(f"the suite's one judge is {self._judge}; leave out `model`")
        if kind == "multiple_choice" and case.choices:
            options.setdefault("choices", list(LETTERS[: len(case.choices)]))
        return built_in(kind, options, self._versions, "its options").options

    def _named_judge(self) -> str:
        if not self._judge:
            raise ValueError("it needs a judge: write `scorer: {name: assertions, judge: MODEL}`")
        return str(self._judge)

    def _value(self, kind: str, value: Any, case: Scenario, folder: Path) -> Any:
        def resolved(each: Any) -> Any:
            if not isinstance(each, str):
                return each
            if each.startswith(FILE):
                return self._content(self._data_file(each, folder))
            return self._rendered(each, case)

        if kind == PYTHON and isinstance(value, str) and value.startswith(FILE):
            path, name = function_in(value)
            relative = os.path.relpath(self._path(path, folder), self._files.folder)
            return f"{FILE}{Path(relative).as_posix()}:{name}"
        value = list(map(resolved, value)) if isinstance(value, list) else resolved(value)
        is_structured = kind == RUBRIC and isinstance(value, dict | list)
        return json.dumps(value, ensure_ascii=False) if is_structured else value

    def _rendered(self, text: str, case: Scenario) -> str:
        if not any(mark in text for mark in ("{{", "{%", "{#")):
            return text
        try:
            return self._template(text)(case.inputs)
        except Exception as error:
            raise ValueError(f"{text!r:.60} cannot be rendered: {error}") from None

    def _path(self, name: str, folder: Path) -> Path:
        if self._files.is_fetched(folder):
            raise ValueError(f"a case from the hub may name no file here, such as {name:.80}")
        places = [each / name for each in (folder, self._files.folder)]
        if not (path := next((each for each in places if each.is_file()), None)):
            raise ValueError(f"there is no file {name} beside suite.yaml or beside the cases")
        return self._files.links.allowed(path, may_run=True)

    def _data_file(self, value: str, folder: Path) -> Path:
        name = value.removeprefix(FILE)
        if Path(name).suffix.lower() not in (".json", ".yaml", ".yml", ".txt", ".md"):
            raise ValueError(f"{name} cannot be a value: give a .json, .yaml, .txt or .md file")
        return self._path(name, folder)

    def _try_out(self, assertion: Assertion, case: Scenario) -> None:
        """Raises what scoring would raise."""
        kind, value = assertion.kind, assertion.value
        if assertion.options is not None:
            scorer, scenario = built_in_of(assertion, case, self._versions)
            if not isinstance(scorer, Templated) and scenario.target is None:
                raise ValueError("it needs a `value`, or the suite a `target`")
            try:
                scorer.oracle(scenario)
                if isinstance(scorer, Templated):
                    scorer.needs("pass", scenario)
            except Exception as error:
                raise ValueError(str(error)) from None
        elif kind in ON_TEXT:
            ON_TEXT[kind](assertion, "")
        elif kind in (LATENCY, COST):
            only_measures = assertion.type == COST and assertion.metric and not assertion.weight
            if assertion.threshold is None and not only_measures:
                unit = "dollars" if kind == COST else "milliseconds"
                raise ValueError(f"it needs a `threshold`, in {unit}")
        elif kind != SET and not (isinstance(value, str) and value.strip()):
            raise ValueError("its `value` must be text, and not empty")
        elif kind == RUBRIC:
            self._named_judge()
        elif kind == PYTHON and not str(value).startswith(FILE):
            module_of(str(value))


class Used(NamedTuple):
    """What a suite's assertions use, which its plan must therefore freeze."""

    built_ins: set[str]
    functions: dict[Path, set[str]]
    """Each as FILE.py:FUNCTION, by its folder from suite.yaml."""
    inline_code: set[str]


def used_in(scenarios: Iterable[Scenario]) -> Used:
    used = Used(set(), {}, set())
    for each in (one for scenario in scenarios for one in flattened(assertions_in(scenario))):
        if each.options is not None or each.kind == RUBRIC:
            used.built_ins.add(JUDGE if each.kind == RUBRIC else each.kind)
        elif each.kind == PYTHON and str(each.value).startswith(FILE):
            path, name = function_in(str(each.value))
            used.functions.setdefault(Path(path).parent, set()).add(f"{Path(path).name}:{name}")
        elif each.kind == PYTHON:
            used.inline_code.add(str(each.value))
    return used


def _require_known(kind: str, options: Mapping[str, Any], written: str) -> None:
    types = [*_PROMPTFOOS, *_BUILT_IN]
    if kind not in types or written == NOT + SET:
        likely = [f"did you mean {each}?" for each in get_close_matches(kind, types, 1, 0.8)]
        advice = (
            _INSTEAD.get(kind) or "".join(likely) or "docs/reference/scorers.md lists the types"
        )
        raise ValueError(f"Benchlock cannot run this type; {advice}")
    for key in options:
        if key in _INSTEAD or kind not in _BUILT_IN:
            advice = _INSTEAD.get(key, "remove it, or correct its name")
            raise ValueError(f"Benchlock cannot use the key `{key}`; {advice}")


def _parsed(text: str, name: str) -> Any:
    """A list of assertions. YAML is read as it is in a file of cases."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return yaml_value(text, name) if text.strip() else None


def _content(path: Path) -> Any:
    text = read_text(path)
    return text.strip() if path.suffix.lower() in (".txt", ".md") else parse_yaml(text)


def _number(cell: Any) -> float | None:
    try:
        return None if cell is None or not str(cell).strip() else float(str(cell))
    except ValueError:
        raise ValueError(f"its {THRESHOLD} must be a number, not {cell!r:.40}") from None


def _is_json(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True
