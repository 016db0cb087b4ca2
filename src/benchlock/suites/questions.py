"""Loading a suite of single questions from its suite.yaml."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchlock.authoring import Baseline, Scenario
from benchlock.errors import BenchlockError
from benchlock.plan.plan import ORACLE, Component, Method
from benchlock.suites.code import SuiteCode, describe
from benchlock.suites.definition import Definition
from benchlock.suites.grading import CHECK_VERSIONS, TEMPLATE, Grader
from benchlock.suites.scorers import BUILT_IN
from benchlock.suites.suite import Suite, SuiteRequest
from benchlock.suites.tabular import scenarios_from_cases
from benchlock.suites.templates import compile_template, names_in
from benchlock.tables.documents import read_text, read_yaml, validated
from benchlock.tables.files import shown
from benchlock.tables.scenarios import Scenarios

_FUNCTION = re.compile(r"[\w./-]+\.py:\w+")


def load(request: SuiteRequest) -> Suite:
    folder, where = request.path.parent, shown(request.path)
    definition = validated(Definition, read_yaml(request.path), where)
    source = {path.name: read_text(path) for path in sorted(folder.glob("*.py"))}
    try:
        method = _method(definition, SuiteCode(source))
        wrong_answers = _wrong_answers(definition, method, source)
    except BenchlockError as error:
        raise BenchlockError(f"{where}: {error}") from None
    if definition.generator:
        scenarios = _generated(definition, request, SuiteCode(source, folder))
    else:
        scenarios = _from_cases(definition, request)
    collected = Scenarios.collect(scenarios)
    if not request.dev:
        _check_contrasts(definition, collected, where)
    return Suite(
        kind="questions",
        scenarios=collected,
        method=method,
        folder=folder,
        files=_suite_files(folder),
        answer_schema=definition.answer_schema or definition.scorer.get("schema"),
        has_dev_cases=(definition.dev_cases or definition.dev_options) is not None,
        wrong_answers=wrong_answers,
    )


def _suite_files(folder: Path) -> list[Path]:
    """Every file under a folder but the hidden ones and Python's caches."""
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [
        path
        for path in found
        if not any(part.startswith((".", "__pycache__")) for part in path.relative_to(folder).parts)
    ]


def _check_contrasts(definition: Definition, scenarios: Scenarios, where: str) -> None:
    for name, contrast in definition.contrasts.items():
        for value in (contrast.a, contrast.b):
            if (contrast.slice, value) not in scenarios.slices:
                raise BenchlockError(
                    f"{where}: contrasts.{name}: no scenario has {value!r} in the slice "
                    f"{contrast.slice}; correct the value, or add the slice"
                )


def _method(definition: Definition, code: SuiteCode) -> Method:
    scorer = _scorer(definition)
    baselines = _replies(definition.baselines, "baselines")
    if ORACLE not in baselines:
        if definition.target is None and not definition.generator:
            raise BenchlockError("give `target`, or an oracle under `baselines`")
        makes_own = scorer.version is not None and not definition.parser
        baselines[ORACLE] = Component(name=ORACLE) if makes_own else _reply("{{ target }}", ORACLE)
    parser = Component(name=definition.parser) if definition.parser else None
    diagnostics = {
        name: Component(name=text, version=CHECK_VERSIONS.get(text))
        for name, text in definition.diagnostics.items()
    }
    for part in (scorer, parser, *diagnostics.values(), *baselines.values()):
        if part and part.version is None and part.name not in (ORACLE, TEMPLATE):
            code.function(part.name)
    if definition.generator:
        code.function(definition.generator)
    text = "".join(code.used.values())
    return Method(
        scorer=scorer,
        parser=parser,
        diagnostics=diagnostics,
        baselines=baselines,
        contrasts=definition.contrasts,
        minimal_pairs=definition.minimal_pairs,
        checks={name: version for name, version in CHECK_VERSIONS.items() if name in text},
        source=code.used,
    )


def _scorer(definition: Definition) -> Component:
    options = dict(definition.scorer)
    name = str(options.pop("name", ""))
    if name in BUILT_IN:
        scorer = validated(BUILT_IN[name], options, "scorer")
        written = scorer.model_dump(mode="json", exclude_defaults=True, by_alias=True)
        return Component(name=name, version=scorer.version, options=written)
    if options or not _FUNCTION.fullmatch(name):
        raise BenchlockError(f"scorer: give FILE.py:FUNCTION or one of {', '.join(BUILT_IN)}")
    return Component(name=name)


def _replies(written: Mapping[str, str], key: str) -> dict[str, Component]:
    return {name: _reply(text, f"{key}.{name}") for name, text in written.items()}


def _reply(text: str, where: str) -> Component:
    if _FUNCTION.fullmatch(text):
        return Component(name=text)
    compile_template(text, where)
    return Component(name=TEMPLATE, options={"text": text})


def _wrong_answers(
    definition: Definition, method: Method, source: dict[str, str]
) -> dict[str, Baseline]:
    if not definition.wrong_answers:
        return {}
    replies = _replies(definition.wrong_answers, "wrong_answers")
    return Grader(Method(scorer=method.scorer, baselines=replies, source=source)).baselines()


def _generated(
    definition: Definition, request: SuiteRequest, code: SuiteCode
) -> Iterator[Scenario]:
    options = {**definition.options, **request.options}
    if request.dev:
        if definition.dev_options is None:
            raise BenchlockError(f"{shown(request.path)}: --dev needs `dev_options`")
        options |= definition.dev_options
    generate = code.function(definition.generator or "")
    try:
        yield from generate(**options)
    except Exception as error:
        raise BenchlockError(
            f"the generator {definition.generator} raised {describe(error)}"
        ) from None


def _from_cases(definition: Definition, request: SuiteRequest) -> Iterator[Scenario]:
    where = shown(request.path)
    cases = definition.dev_cases if request.dev else definition.cases
    if cases is None:
        raise BenchlockError(f"{where}: --dev needs `dev_cases`")
    if request.options:
        raise BenchlockError(f"`options` are for a generator, and {where} has none")
    replies = [*definition.baselines.values(), *definition.wrong_answers.values()]
    columns = {name for text in replies for name in names_in(text)} - {"target"}
    return scenarios_from_cases(request.path.parent / cases, definition, where, columns)
