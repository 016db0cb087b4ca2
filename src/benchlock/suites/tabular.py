"""Scenarios from a table of cases and the templates in suite.yaml."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from benchlock.core.console import warn
from benchlock.core.errors import BenchlockError
from benchlock.core.scenario import ASSERT, DESCRIPTION, THRESHOLD, Example, Scenario
from benchlock.core.versions import CASES, NEWEST, TEMPLATES, Versions
from benchlock.core.wording import listed
from benchlock.scorers.built_in import TOOL_CALL
from benchlock.scorers.usercode.templates import (
    check_plain_text,
    compile_prompt,
    names_in,
    refuse_single_braces,
)
from benchlock.suites.cases import Row, fold, with_ids, with_lasting_ids
from benchlock.suites.cases.files import CaseFiles, rows_of_all
from benchlock.suites.cases.links import YAML_SUFFIXES, is_link
from benchlock.suites.cases.promptfoo import RowReader
from benchlock.suites.cases.rows import format_of
from benchlock.suites.cells import (
    image_in,
    image_path,
    image_size,
    image_sources,
    list_in,
    one_or_list_in,
    options_of,
    require_room,
    tools_in,
)
from benchlock.suites.choices import (
    LETTERS,
    Lettered,
    Reading,
    reading_of,
    right_options,
    seeded_order,
    with_continuations,
)
from benchlock.suites.conversations import in_standard_form
from benchlock.suites.definition import Definition, FewShot
from benchlock.suites.fewshot import Examples, Identity
from benchlock.suites.padding import json_target, unpadded_calls, unpadded_column, unpadded_tools
from benchlock.suites.shuffling import keeping_meaning
from benchlock.suites.tools import standard_tools

_CHOICES, _TARGET = "choices", "target"
# Stored plans and other tools' logs know these cases by their row, where they have no id.
_NUMBERED = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet")


class UnscoredAssertionsError(BenchlockError):
    """A case has assertions, which the suite's scorer would pass over."""


class _Template:
    """One of suite.yaml's, at the version that the plan has."""

    def __init__(self, text: str | None, key: str, file: str, version: int) -> None:
        self.text, self._where, self._version = text or "", f"{file}: {key}", version
        self._noun = "the prompt" if key in ("prompt", "system") else key
        self._render = compile_prompt(self.text, self._where, version)
        newest = NEWEST[TEMPLATES]
        self._newest = compile_prompt(self.text, self._where, newest) if version < newest else None
        self._warned: set[str] = set()
        self.names = names_in(self.text)

    def check(self, columns: Collection[str]) -> None:
        check_plain_text(self.text, self._where, lambda name: fold(name) in columns, self._version)

    def render(self, row: Row) -> str:
        try:
            text = self._render(row.values)
        except Exception as error:
            raise BenchlockError(f"{row.place}: {self._noun} cannot be rendered: {error}") from None
        if (cause := self._misreading(row, text)) and cause not in self._warned:
            self._warned.add(cause)
            warn(f"{self._where}: {row.place}: {cause}")
        return text

    def _misreading(self, row: Row, text: str) -> str | None:
        """What the newest version would refuse, or send differently."""
        try:
            if self._newest is None or self._newest(row.values) == text:
                return None
        except Exception as error:
            return str(error)
        return "in this plan, tojson sorts keys and sends \\u escapes; a fork sends them as written"


class _Case(NamedTuple):
    """A row, made into what a case and a few-shot example have in common."""

    row: Row
    """As templates see it."""
    prompt: str
    images: list[bytes]
    choices: list[str]
    target: list[Any] | None


class CaseReader:
    def __init__(
        self,
        definition: Definition,
        files: CaseFiles,
        where: str,
        versions: Versions,
        frozen_case_bytes: int = 0,
        wording: str | None = None,
    ) -> None:
        """`wording` is a condition's own prompt."""
        worded = definition.model_copy(update={"prompt": wording or definition.prompt})
        usual = _with_linked_templates(definition, files, where, versions)
        definition = _with_linked_templates(worded, files, where, versions)
        self._definition, self._files, folder = definition, files, files.folder
        self._frozen_case_bytes, self._version = frozen_case_bytes, versions[CASES]
        files.read.update([folder / definition.tools] if definition.tools else ())
        self._template = template = partial(_Template, file=where, version=versions[TEMPLATES])
        self._prompt = template(definition.prompt, "prompt")
        self._system = template(definition.system, "system")
        self._target = template(definition.target.template if definition.target else None, _TARGET)
        written = definition.follow_ups if isinstance(definition.follow_ups, list) else []
        self._follow_ups = [template(text, "follow_ups") for text in written]
        # What tells one case from another, whichever way a condition words it.
        self._asked = template(usual.prompt, "prompt").names | {definition.messages or ""}
        self._asked |= {*template(usual.system, "system").names, *definition.images}
        self._shared_tools = tools_in(definition.tools, folder, self._version)
        self._assertions = None
        if definition.asserts:
            from benchlock.suites.assertions import AssertionReader

            self._assertions = AssertionReader(definition, files, versions)
        # Cases that share a file share its bytes.
        self._image_at = cache(image_in)
        refuse_single_braces(definition.prompt or "", f"{where}: prompt")
        labels = set(map(fold, {*self._target_columns(), ASSERT, THRESHOLD}))
        if leaked := [name for name in definition.inputs if fold(name) in labels]:
            raise BenchlockError(
                f"{where}: inputs: {leaked[0]} is part of the label, which an application "
                "must not see; take it off the list"
            )

    def scenarios(self, cases: Sequence[str], baseline_columns: set[str]) -> Iterator[Scenario]:
        definition, paths = self._definition, self._files.named(cases)
        templates = [self._prompt, self._system, *self._follow_ups]
        # Only columns that are used are kept, so that a column of notes can change freely.
        inputs = baseline_columns.union(definition.columns, *(each.names for each in templates))
        rows = partial(self._rows, paths, inputs, self._own_columns(), labels=True)
        checked = _checked_against(templates, rows())
        if definition.asserts or all(format_of(path) not in _NUMBERED for path in paths):
            named = with_lasting_ids(checked, definition.id, self._asked)
        else:
            named = with_ids(checked, definition.id)
        examples = self._examples(definition.fewshot) if definition.fewshot else None
        for name, case in self._cases(named, self._reading(rows())):
            try:
                scenario = self._scenario(name, case, inputs)
                if examples:
                    scenario = replace(scenario, fewshot=examples.before(self._identity(case)))
                scenario = in_standard_form(scenario, self._version)
                if self._assertions:
                    scenario = self._assertions.stated(scenario, case.row.values, case.row.folder)
                yield with_continuations(scenario) if definition.asks_likelihoods else scenario
            except ValueError as error:
                raise BenchlockError(f"{case.row.place}: {error}") from None

    def _own_columns(self) -> set[str]:
        """Those that a case has, and an example need not."""
        definition = self._definition
        named = {
            *definition.slices,
            *definition.inputs,
            definition.cluster,
            definition.messages,
            definition.id if "id" in definition.model_fields_set else None,
            definition.tools if self._shared_tools is None else None,
            definition.follow_ups if isinstance(definition.follow_ups, str) else None,
        }
        return {name for name in named if name}

    def _target_columns(self) -> set[str]:
        target = self._definition.target
        return {*target.columns, *self._target.names} if target else set()

    def _rows(
        self, paths: Sequence[Path], shown: set[str], others: set[str], labels: bool
    ) -> Iterator[Row]:
        """`shown` are the names that templates use."""
        definition = self._definition
        required = {*shown, *definition.images}
        if definition.choices:
            required = (required - {_CHOICES}) | {*definition.choices.columns}
        if definition.fewshot and definition.fewshot.same:
            required.add(definition.fewshot.same)
        required |= others
        targets = self._target_columns() if labels else set()
        if targets and definition.target and definition.target.file:
            answers = self._files.named(definition.target.file)
            rows = self._with_targets(self._read(paths, required | {definition.id}), answers)
            is_padded = _are_parquet(paths) or _are_parquet(answers)
        else:
            rows, is_padded = self._read(paths, required | targets), _are_parquet(paths)
        for row in rows:
            if self._version > 1 and is_padded:
                with _faults_at(row):
                    self._unpad_calls(row.values)
            yield row

    def _read(self, paths: Sequence[Path], required: set[str]) -> Iterator[Row]:
        definition = self._definition
        options = definition.choices.columns if definition.choices else ()
        labels = definition.target.columns if definition.target else ()
        follow_ups = [definition.follow_ups] if isinstance(definition.follow_ups, str) else []
        reader = RowReader(
            self._files,
            required=sorted(required),
            optional=[definition.id, *[ASSERT, THRESHOLD, DESCRIPTION] * definition.asserts],
            binary=definition.images,
            lists=[*options, *labels, *follow_ups, *definition.images],
            version=self._version,
            reads_links=definition.file_links and not _are_parquet(paths),
        )
        rows = partial(rows_of_all, paths, reader.read)
        if self._version == 1 or not _are_parquet(paths):
            yield from rows()
            return
        # An object of options has a null where a case has fewer, and tools have their own rule.
        spared = {*definition.images, *options, definition.tools, definition.messages}
        names = sorted(required - spared - self._call_columns())
        # Padding is told from a whole column. A text has none, and is not kept meanwhile.
        shapes = [
            ["" if isinstance(cell := row.values[name], str) else cell for name in names]
            for row in rows()
        ]
        columns = map(unpadded_column, zip(*shapes, strict=True))
        for row, *cells in zip(rows(), *columns, strict=True):
            for name, unpadded in zip(names, cells, strict=True):
                stored = row.values[name]
                cell = stored if isinstance(stored, str) else unpadded
                is_json = definition.scorer.get("name") == "json" and name in labels
                row.values[name] = json_target(stored, cell, definition.scorer) if is_json else cell
            yield row

    def _with_targets(self, rows: Iterable[Row], paths: Sequence[Path]) -> Iterator[Row]:
        column, names = self._definition.id, self._target_columns()
        answers = dict(with_ids(self._read(paths, names | {column}), column))
        for name, row in with_ids(rows, column):
            if name not in answers:
                files = listed([path.name for path in paths])
                raise BenchlockError(f"{row.place}: {files} has no {column} {name!r}; add it")
            row.values.update({each: answers[name].values[each] for each in names})
            yield row

    def _call_columns(self) -> set[str]:
        definition = self._definition
        are_calls = definition.tools and definition.scorer.get("name") == TOOL_CALL
        return set(definition.target.columns) if are_calls and definition.target else set()

    def _unpad_calls(self, values: dict[str, Any]) -> None:
        definition, tools = self._definition, self._shared_tools or []
        if (column := definition.tools) in values and self._shared_tools is None:
            assert column
            values[column] = unpadded_tools(values[column])
            tools = standard_tools(list_in(values[column], column), self._version)
        for name in filter(None, {definition.messages, *self._call_columns()}):
            if name in values:
                values[name] = unpadded_calls(values[name], tools, name != definition.messages)

    def _cases(
        self,
        rows: Iterable[tuple[str, Row]],
        reading: Reading | None,
        labels: bool = True,
        solution: Set[str] = frozenset(),
    ) -> Iterator[tuple[str, _Case]]:
        """`solution` are the columns that an example's reply is made from."""
        for name, row in rows:
            target, options = self._accepted(row) if labels else None, list[str]()
            if self._definition.choices:
                options, target = self._arranged(name, row, target, reading, solution)
                row = row._replace(values={**row.values, _CHOICES: Lettered(options)})
            prompt = self._prompt.render(row)
            if options and not (
                _CHOICES in self._prompt.names or self._definition.asks_likelihoods
            ):
                prompt = Lettered(options).under(prompt)
            images = self._images(row, prompt) if self._definition.images else []
            yield name, _Case(row, prompt, images, options, target)

    def _scenario(self, name: str, case: _Case, inputs: set[str]) -> Scenario:
        definition, values = self._definition, case.row.values
        kept = {each: values[each] for each in inputs}
        if case.choices:
            kept[_CHOICES] = dict(values[_CHOICES].items())
        if not definition.asserts and self._version > 1 and ASSERT not in kept:
            _refuse_assertions(case.row)
        follow_ups = [each.render(case.row) for each in self._follow_ups]
        if isinstance(column := definition.follow_ups, str):
            follow_ups = one_or_list_in(values[column], column)
        return Scenario(
            id=name,
            prompt=case.prompt,
            system=self._system.render(case.row) if definition.system else None,
            messages=_listed(values, definition.messages),
            images=case.images,
            choices=case.choices,
            tools=self._shared_tools or _listed(values, definition.tools),
            # A template may leave one out for some cases.
            follow_ups=[each for each in follow_ups if _label(each)],
            given={each: values[each] for each in definition.inputs},
            target=case.target,
            inputs=kept,
            slices={each: _label(values[each]) or "(none)" for each in definition.slices},
            cluster=_label(values[definition.cluster]) if definition.cluster else None,
        )

    def _accepted(self, row: Row) -> list[Any] | None:
        if (target := self._definition.target) is None:
            return None
        cells = [row.values[name] for name in target.columns] or [self._target.render(row).strip()]
        accepted = []
        for cell in cells:
            if isinstance(cell, str) and target.separator:
                cell = [part.strip() for part in cell.split(target.separator)]
            accepted += [one for one in (cell if isinstance(cell, list) else [cell]) if _label(one)]
        # No call at all can be the right one.
        if not accepted and not (self._definition.tools and cells == [[]]):
            named = ", ".join(target.columns) or target.template
            raise BenchlockError(f"{row.place}: the target ({named}) is empty")
        return accepted

    def _images(self, row: Row, prompt: str) -> list[bytes]:
        with _faults_at(row):
            columns, folder = self._definition.images, row.folder
            sources = [each for name in columns for each in image_sources(row.values[name], name)]
            size = len(prompt.encode(errors="replace"))
            size += sum(image_size(each, folder) for each in sources)
            require_room(size, self._frozen_case_bytes)
            named = (each for each in sources if isinstance(each, str) and each[:5] != "data:")
            self._files.read.update(image_path(each, folder) for each in named)
            return [self._image_at(each, folder) for each in sources]

    def _options(self, row: Row) -> list[str]:
        assert self._definition.choices
        with _faults_at(row):
            return options_of(row.values, self._definition.choices.columns)

    def _reading(self, rows: Iterable[Row]) -> Reading | None:
        if not (self._definition.choices and self._definition.target):
            return None
        cases = {row.place: (self._accepted(row) or (), self._options(row)) for row in rows}
        return reading_of(cases, self._definition.choices.label, "say which under `choices.label`")

    def _arranged(
        self,
        name: str,
        row: Row,
        labels: Sequence[Any] | None,
        reading: Reading | None,
        solution: Set[str],
    ) -> tuple[list[str], list[str] | None]:
        """The options as they are shown, and the letters of the right ones."""
        settings = self._definition.choices
        assert settings
        options = self._options(row)
        order = list(range(len(options)))
        if settings.shuffle:
            order = seeded_order(len(options), "choices", settings.seed, name)
        if settings.shuffle and self._version > 1:
            definition, templates = (
                self._definition,
                [self._prompt, self._system, *self._follow_ups],
            )
            columns = {definition.messages, *(name for each in templates for name in each.names)}
            columns |= {definition.follow_ups} if isinstance(definition.follow_ups, str) else set()
            columns -= {_CHOICES, *settings.columns}
            question = _texts([row.values.get(each) for each in columns if each])
            reply = _texts([row.values.get(each) for each in solution])
            order = keeping_meaning(order, options, question, [t.text for t in templates], reply)
        shown = [options[index] for index in order]
        if not (labels and reading):
            return shown, None
        right = right_options(labels, options, reading)
        return shown, [LETTERS[place] for place, index in enumerate(order) if index in right]

    def _examples(self, settings: FewShot) -> Examples:
        paths = self._files.named(settings.cases)
        answer = self._template(settings.answer, "fewshot.answer")
        is_labelled = _TARGET in answer.names
        if is_labelled and not self._definition.target:
            raise BenchlockError("fewshot.answer: the suite has no `target`, so give a template")
        shown = self._prompt.names | (answer.names - {_TARGET})
        rows = list(self._rows(paths, shown, set(), is_labelled))
        reading = self._reading(rows) if is_labelled else None
        named = ((f"example {number}", row) for number, row in enumerate(rows))
        pool = []
        for _, case in self._cases(
            named, reading, is_labelled, answer.names - {_TARGET} - self._prompt.names
        ):
            label = {_TARGET: case.target[0]} if case.target else {}
            if label and self._definition.asks_likelihoods:
                label[_TARGET] = case.choices[LETTERS.index(label[_TARGET])]
            reply = answer.render(Row(case.row.place, case.row.values | label))
            pool.append((self._identity(case), Example(case.prompt, reply, case.images)))
        return Examples(pool, settings)

    def _identity(self, case: _Case) -> Identity:
        values, settings = case.row.values, self._definition.fewshot
        assert settings
        names = sorted(self._prompt.names - ({_CHOICES} if case.choices else set()))
        cells = (" ".join(str(values[name]).casefold().split()) for name in names)
        question = (*cells, *sorted(case.choices), *case.images)
        return Identity(question, _label(values[settings.same]) if settings.same else None)


def _with_linked_templates(
    definition: Definition, files: CaseFiles, where: str, versions: Versions
) -> Definition:
    """A prompt's YAML or JSON file may be a chat, as promptfoo has it."""
    texts = {}
    for key in ("system", "prompt"):
        if versions[CASES] == 1 or not is_link(link := getattr(definition, key)):
            continue
        try:
            texts[key] = files.links.text(link, files.folder)
            is_data = key == "prompt" and link.lower().endswith((".json", *YAML_SUFFIXES))
            if is_data and texts[key].startswith("["):
                texts |= _chat(files.links.value(link, files.folder), bool(definition.system))
        except BenchlockError as error:
            raise BenchlockError(f"{where}: {key}: {error}") from None
    return definition.model_copy(update=texts)


def _chat(messages: Any, has_system: bool) -> dict[str, str]:
    match messages:
        case [{"role": "user", "content": str(prompt)}]:
            return {"prompt": prompt}
        case [
            {"role": "system", "content": str(system)},
            {"role": "user", "content": str(prompt)},
        ] if not has_system:
            return {"system": system, "prompt": prompt}
    raise BenchlockError(
        "a chat may have one system message and one user's; keep earlier turns under `messages`"
    )


def _checked_against(templates: Sequence[_Template], rows: Iterable[Row]) -> Iterator[Row]:
    """The templates are checked anew whenever a row brings a column that none before it had."""
    names: set[str] | None = None
    for row in rows:
        if names is None or not names.issuperset(row.values):
            names = {*(names or ()), *row.values}
            for template in templates:
                template.check(set(map(fold, names)))
        yield row


def _refuse_assertions(row: Row) -> None:
    # A benchmark of code may have a column of this name that holds Python.
    if (cell := row.values.get(ASSERT)) and re.search(r"""\btype["']?\s*:""", str(cell)):
        raise UnscoredAssertionsError(
            f"{row.place}: only `scorer: assertions` runs a case's `{ASSERT}`; set that, or "
            "rename the column"
        )


@contextmanager
def _faults_at(row: Row) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BenchlockError(f"{row.place}: {error}") from None


def _are_parquet(paths: Sequence[Path]) -> bool:
    return paths[0].suffix.lower() == ".parquet"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _listed(values: Mapping[str, Any], column: str | None) -> Sequence[Any]:
    return list_in(values[column], column) if column else ()


def _label(value: Any) -> str | None:
    return None if value is None else str(value).strip() or None
