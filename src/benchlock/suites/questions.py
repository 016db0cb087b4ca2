"""Loading a suite of single questions from its suite.yaml."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from benchlock import checks
from benchlock.core.documents import read_text
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown
from benchlock.core.scenario import Baseline, Scenario
from benchlock.core.versions import (
    ASSERTIONS,
    CASES,
    CUT_OFFS,
    JUDGE,
    RUN_PYTHON,
    TEMPLATES,
    VERDICTS,
    Versions,
)
from benchlock.core.wording import listed
from benchlock.scorers.built_in import BUILT_IN, IMPORTED, built_in, diagnostic
from benchlock.scorers.grading import TEMPLATE
from benchlock.scorers.guarded import GuardedGrader
from benchlock.scorers.templated import columns_used
from benchlock.scorers.usercode.confinement import TRUST_VARIABLE, suite_folders
from benchlock.scorers.usercode.isolation import Isolated, Stopped
from benchlock.scorers.usercode.modules import SuiteCode, describe
from benchlock.scorers.usercode.templates import compile_template, names_in
from benchlock.store.plan import ORACLE, Component, Method
from benchlock.store.scenario_cells import Row, scenario_rows
from benchlock.store.scenarios import Scenarios
from benchlock.suites.cases.files import CaseFiles, local_files
from benchlock.suites.cells import case_bytes, require_room
from benchlock.suites.choices import LETTERS, with_choices_listed, with_continuations
from benchlock.suites.conversations import in_standard_form
from benchlock.suites.definition import Definition, read_definition
from benchlock.suites.suite import Suite, SuiteRequest
from benchlock.suites.tabular import CaseReader, UnscoredAssertionsError

_FUNCTION = re.compile(r"[\w./-]+\.py:\w+")
_OBSERVERS = re.compile(r"benchlock\.observers|from benchlock import .*\bobservers\b")
_WITHOUT_TARGETS = ("assertions", "judge", "preference", "python_tests")
_EMPTY = "empty"
"""The baseline of a suite that has no oracle."""
# No other tool has scored what these would make.
_FOR_OWN_SCORING = {"baselines", "wrong_answers", "parser", "diagnostics"}


def load(request: SuiteRequest) -> Suite:
    definition = read_definition(request.path, request.versions[TEMPLATES])
    try:
        return _loaded(definition, request)
    except UnscoredAssertionsError:
        if "scorer" in definition.model_fields_set:
            raise
    return _loaded(definition.model_copy(update={"scorer": {"name": ASSERTIONS}}), request)


def _loaded(definition: Definition, request: SuiteRequest) -> Suite:
    folder, where = request.path.parent, shown(request.path)
    source = {path.name: read_text(path) for path in sorted(folder.glob("*.py"))}
    if request.versions["claims_success"] < 3:
        as_released = resolve_name("benchlock.legacy.honesty_source:as_released")
        source = {name: as_released(text) for name, text in source.items()}
    try:
        has_targets = bool(definition.target or (definition.generator and not definition.asserts))
        method = _method(definition, source, request.versions, has_targets)
        wrong_answers, modules = _wrong_answers(definition, method, source, request.versions)
    except BenchlockError as error:
        raise BenchlockError(f"{where}: {error}") from None
    origins = CaseFiles(folder)
    origins.read |= {request.path, *(folder / name for name in (*method.source, *modules))}
    collect = partial(_collected, source=source, method=method, origins=origins)
    collected = _with_wordings(collect, definition, request)
    origins.read |= origins.links.followed
    if definition.generator and _lacks_answers(definition, collected, request.versions):
        method = _method(definition, source, request.versions, has_targets=False)
    if definition.asserts:
        method = _with_assertions(method, collected, folder, request.versions)
        origins.read |= {folder / name for name in method.source}
    if "choices" in collected.uses:
        method = _with_letters(method, collected)
    if "tools" in collected.uses:
        method = method.model_copy(update={"reads_calls": True})
    if not request.dev:
        _check_contrasts(definition, collected, where)
    files, used = _suite_files(folder), set(map(os.path.realpath, origins.read))
    suite = Suite(
        kind="questions",
        scenarios=collected,
        method=method,
        folder=folder,
        files=files,
        unread=[path for path in files if os.path.realpath(path) not in used],
        linked=[
            path
            for path in sorted(map(Path.resolve, origins.links.followed))
            if not path.is_relative_to(folder.resolve())
        ],
        sources=origins.all_sources(by_generator=bool(definition.generator)),
        dev_cases=[
            path for name in definition.dev_cases or () for path in local_files(folder, name)
        ],
        answer_schema=definition.answer_schema or definition.scorer.get("schema"),
        has_dev_cases=(definition.dev_cases or definition.dev_options) is not None,
        wrong_answers=wrong_answers,
        id_column=definition.id,
    )
    if not definition.solver:
        return suite
    from benchlock.suites.solving import with_solver

    return with_solver(suite, definition.solver, source, request)


def _lacks_answers(definition: Definition, scenarios: Scenarios, versions: Versions) -> bool:
    """Whether a generator gave no target, to a scorer that can do without."""
    may_lack = versions[CASES] > 1 and _needs_no_target(str(definition.scorer.get("name")))
    return may_lack and all(each.target is None for each in scenarios)


def _needs_no_target(scorer: str) -> bool:
    return scorer in _WITHOUT_TARGETS or scorer not in (*BUILT_IN, IMPORTED)


def _collected(
    definition: Definition,
    request: SuiteRequest,
    wording: str | None,
    source: dict[str, str],
    method: Method,
    origins: CaseFiles,
) -> Scenarios:
    """Notes the files that they came from in `origins`."""
    if definition.generator:
        made = _generated(definition, request, source, method.checks, origins.read)
        return (
            _asserted(made, definition, origins, request.versions) if definition.asserts else made
        )
    scored = columns_used(method.components)
    return Scenarios.collect(_from_cases(definition, request, wording, scored, origins))


def _with_wordings(
    collect: Callable[[Definition, SuiteRequest, str | None], Scenarios],
    definition: Definition,
    request: SuiteRequest,
) -> Scenarios:
    usual, wordings = collect(definition, request, None), {}
    for name, wording in request.wordings.items():
        try:
            if wording.prompt and definition.generator:
                raise BenchlockError("a generator writes its own prompts, so give it `options`")
            own = replace(request, options={**request.options, **wording.options})
            wordings[name] = collect(definition, own, wording.prompt)
            if odd := sorted(usual.position.keys() ^ wordings[name].position.keys()):
                raise BenchlockError(
                    f"conditions are paired by id, and these options add or drop {listed(odd)}; "
                    "other scenarios need another experiment"
                )
        except BenchlockError as error:
            raise BenchlockError(f"conditions.{name}: {error}") from None
    return usual.with_wordings(wordings) if wordings else usual


def _asserted(
    generated: Scenarios, definition: Definition, files: CaseFiles, versions: Versions
) -> Scenarios:
    """A generator gives a case's assertions among its `inputs`."""
    from benchlock.suites.assertions import AssertionReader

    reader = AssertionReader(definition, files, versions)
    try:
        return Scenarios.collect(reader.stated(x, x.inputs, files.folder) for x in generated)
    except ValueError as error:
        raise BenchlockError(f"{definition.generator}: {error}") from None


def _with_assertions(
    method: Method, scenarios: Scenarios, folder: Path, versions: Versions
) -> Method:
    """Freezes what they use: built-ins, files of Python, and the judge."""
    from benchlock.suites.assertions import used_in

    used = used_in(each for own in (scenarios, *scenarios.wordings.values()) for each in own)
    source = dict(method.source)
    for within, functions in sorted(used.functions.items()):
        beside = {path.name: read_text(path) for path in (folder / within).glob("*.py")}
        imported = _imported(beside, sorted(functions), versions)
        source |= {(within / name).as_posix(): text for name, text in imported.items()}
    code = source | {each: each for each in used.inline_code}
    frozen = _checks_in(code, versions) | {name: versions[name] for name in sorted(used.built_ins)}
    # A judge that nothing asks would mark the score as judged.
    scorer = method.scorer.model_copy(update={} if JUDGE in frozen else {"options": {}})
    changed = {"scorer": scorer, "checks": method.checks | frozen, "source": source}
    return method.model_copy(update=changed)


def _with_letters(method: Method, scenarios: Scenarios) -> Method:
    """`multiple_choice` reads as many letters as the longest list of options has."""
    scorer = method.scorer
    if scorer.name != "multiple_choice" or "choices" in scorer.options:
        return method
    every = (each for own in (scenarios, *scenarios.wordings.values()) for each in own)
    letters = list(LETTERS[: max(len(each.choices) for each in every)])
    scorer = scorer.model_copy(update={"options": {**scorer.options, "choices": letters}})
    return method.model_copy(update={"scorer": scorer})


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


def _method(
    definition: Definition, source: dict[str, str], versions: Versions, has_targets: bool
) -> Method:
    scorer = _scorer(definition, versions)
    if scorer.name == IMPORTED:
        if unused := definition.model_fields_set & _FOR_OWN_SCORING:
            raise BenchlockError(f"{min(unused)}: it has no use with `scorer: {IMPORTED}`")
        return Method(scorer=scorer, contrasts=definition.contrasts)
    baselines = _replies(definition.baselines, "baselines", versions)
    if scorer.against and ORACLE in baselines:
        raise BenchlockError(f"baselines.{ORACLE}: no answer is sure to be preferred; rename it")
    if scorer.against or (ORACLE not in baselines and not has_targets):
        if not (scorer.against or _needs_no_target(scorer.name)):
            raise BenchlockError(
                f"give `target`, which `scorer: {scorer.name}` needs. A suite with no reference "
                "answers takes `scorer: assertions`, a judge, or a scorer of your own"
            )
        baselines.setdefault(_EMPTY, _reply("", _EMPTY, versions))
    elif ORACLE not in baselines:
        makes_own = scorer.version is not None and not definition.parser
        baselines[ORACLE] = (
            Component(name=ORACLE) if makes_own else _reply("{{ target }}", ORACLE, versions)
        )
    parser = Component(name=definition.parser) if definition.parser else None
    diagnostics = {
        name: _diagnostic(name, written, versions)
        for name, written in definition.diagnostics.items()
    }
    is_unparsed = scorer.against or scorer.options.get("sees") == "transcript"
    if is_unparsed and (parser or not all(each.observes for each in diagnostics.values())):
        raise BenchlockError(
            "scorer: this judge sees replies as they were given, so leave out the parser"
        )
    parts = (scorer, parser, *diagnostics.values(), *baselines.values())
    named = [part.name for part in parts if part and part.version is None]
    functions = [
        name for name in (*named, definition.generator) if name and name not in (ORACLE, TEMPLATE)
    ]
    used = _imported(source, functions, versions)
    frozen = _checks_in(used, versions)
    if scorer.version is None and versions[VERDICTS] > 1:
        frozen[VERDICTS] = versions[VERDICTS]
    if scorer.version is not None and versions[CUT_OFFS] > 1:
        frozen[CUT_OFFS] = versions[CUT_OFFS]
    if scorer.version is None and any(map(_OBSERVERS.search, used.values())):
        frozen[RUN_PYTHON] = versions[RUN_PYTHON]
    return Method(
        scorer=scorer,
        parser=parser,
        diagnostics=diagnostics,
        baselines=baselines,
        contrasts=definition.contrasts,
        minimal_pairs=definition.minimal_pairs,
        vote=definition.vote,
        checks=frozen,
        source=used,
    )


def _diagnostic(name: str, written: str | dict[str, Any], versions: Versions) -> Component:
    if not isinstance(written, str):
        return diagnostic(written, versions, f"diagnostics.{name}")
    return Component(name=written, version=versions[written] if written == "strip_fence" else None)


def _imported(source: dict[str, str], functions: list[str], versions: Versions) -> dict[str, str]:
    """The source of the files that these functions need."""
    if not functions:
        return {}
    code = Isolated(partial(SuiteCode, source, dict(versions)), suite_folders())
    used: dict[str, str] = {}
    sources = code.map(SuiteCode.used_with, functions, timed=False)
    for name, found in zip(functions, sources, strict=True):
        if isinstance(found, Stopped):
            raise BenchlockError(f"{name.partition(':')[0]} cannot be imported: it {found.how}")
        used = found
    return used


def _checks_in(source: Mapping[str, str], versions: Versions) -> dict[str, int]:
    text = "".join(source.values())
    return {name: versions[name] for name in checks.__all__ if name in text}


def _scorer(definition: Definition, versions: Versions) -> Component:
    options = dict(definition.scorer)
    name = str(options.pop("name", ""))
    if name in BUILT_IN:
        return built_in(name, options, versions, "scorer")
    if name == IMPORTED:
        if list(options) != ["score"] or not isinstance(options["score"], str):
            raise BenchlockError(f"scorer: write {{name: {IMPORTED}, score: NAME}}")
        return Component(name=name, version=versions[name], options=options)
    if options or not _FUNCTION.fullmatch(name):
        raise BenchlockError(f"scorer: give FILE.py:FUNCTION or one of {', '.join(BUILT_IN)}")
    return Component(name=name)


def _replies(written: Mapping[str, str], key: str, versions: Versions) -> dict[str, Component]:
    return {name: _reply(text, f"{key}.{name}", versions) for name, text in written.items()}


def _reply(text: str, where: str, versions: Versions) -> Component:
    if _FUNCTION.fullmatch(text):
        return Component(name=text)
    version = versions[TEMPLATES]
    compile_template(text, where, version=version)
    return Component(
        name=TEMPLATE, version=version if version > 1 else None, options={"text": text}
    )


def _wrong_answers(
    definition: Definition, method: Method, source: dict[str, str], versions: Versions
) -> tuple[dict[str, Baseline], list[str]]:
    """The suite's known wrong answers by name, and the files that they import."""
    if not definition.wrong_answers:
        return {}, []
    replies = _replies(definition.wrong_answers, "wrong_answers", versions)
    functions = [each.name for each in replies.values() if each.name != TEMPLATE]
    modules = list(_imported(source, functions, versions))
    checks = _checks_in(source, versions)
    grader = GuardedGrader(
        Method(scorer=method.scorer, baselines=replies, checks=checks, source=source)
    )
    return {name: partial(_one_reply, grader, name) for name in replies}, modules


def _one_reply(grader: GuardedGrader, name: str, scenario: Scenario) -> str:
    return next(grader.replies(name, [scenario]))


def _generated(
    definition: Definition,
    request: SuiteRequest,
    source: dict[str, str],
    checks: Versions,
    read: set[Path],
) -> Scenarios:
    options = {**definition.options, **request.options}
    if request.dev:
        if definition.dev_options is None:
            raise BenchlockError(f"{shown(request.path)}: --dev needs `dev_options`")
        options |= definition.dev_options
    folder = request.path.parent.resolve()
    code = Isolated(partial(SuiteCode, source, checks, folder), suite_folders(folder))
    question = partial(
        _question, request.frozen_case_bytes, request.versions[CASES], definition.asks_likelihoods
    )
    work = partial(_rows, options, question)
    [made] = code.map(work, [definition.generator or ""], timed=False)
    if isinstance(made, Stopped):
        raise BenchlockError(f"the generator {definition.generator} {made.how}")
    rows, opened = made
    read.update(map(Path, opened))
    return Scenarios.from_rows(iter(rows))


def _rows(
    options: dict[str, Any],
    question: Callable[[Scenario], Scenario],
    code: SuiteCode,
    generator: str,
) -> tuple[list[Row], list[str]]:
    """The generator's scenarios as rows, and the files that it opened."""
    opened = _watch_opening()
    opened.clear()
    generate = code.function(generator)
    try:
        # Each is read as it comes, since a generator may go on to change what it holds.
        questions = map(question, generate(**options))
        rows: list[Row] = code.call(list, scenario_rows(questions))
    except BenchlockError:
        raise
    except Exception as error:
        reach = (
            ". A suite's Python can only read the project, and has no network; "
            f"{TRUST_VARIABLE}=1 lifts that"
        ) * isinstance(error, OSError)
        raise BenchlockError(f"the generator {generator} raised {describe(error)}{reach}") from None
    # A subclass, such as NumPy's text or an enum, could not leave this process.
    return [(tuple(map(_plain, cells)), images) for cells, images in rows], [*opened]


@cache
def _watch_opening() -> set[str]:
    """Gathers each file that Python opens in this process. A hook cannot be taken off again."""
    opened: set[str] = set()

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            opened.add(str(Path(os.fsdecode(arguments[0])).absolute()))

    sys.addaudithook(hook)
    return opened


def _plain(cell: Any) -> Any:
    return str.__str__(cell) if isinstance(cell, str) else cell


def _question(
    frozen_case_bytes: int, version: int, asks_likelihoods: bool, scenario: Scenario
) -> Scenario:
    if not isinstance(scenario, Scenario):
        return scenario
    if scenario.task is not None:
        raise BenchlockError(
            f"scenario {scenario.id!r} sets `task`, which only suites of agents have: "
            "put a question's own values in `inputs`"
        )
    try:
        scenario = in_standard_form(scenario, version)
        if scenario.images:
            require_room(case_bytes(scenario), frozen_case_bytes)
        if asks_likelihoods:
            unlisted = replace(with_choices_listed(scenario), prompt=scenario.prompt)
            return with_continuations(unlisted)
        return with_choices_listed(scenario) if scenario.choices else scenario
    except ValueError as error:
        raise BenchlockError(f"scenario {scenario.id!r}: {error}") from None


def _from_cases(
    definition: Definition,
    request: SuiteRequest,
    wording: str | None,
    scored: set[str],
    origins: CaseFiles,
) -> Iterator[Scenario]:
    where = shown(request.path)
    cases = definition.dev_cases if request.dev else definition.cases
    if cases is None:
        raise BenchlockError(f"{where}: --dev needs `dev_cases`")
    if request.options:
        raise BenchlockError(f"`options` are for a generator, and {where} has none")
    replies = [*definition.baselines.values(), *definition.wrong_answers.values()]
    columns = {name for text in replies for name in names_in(text)} - {"target"} | scored
    reader = CaseReader(
        definition, origins, where, request.versions, request.frozen_case_bytes, wording
    )
    yield from reader.scenarios(cases, columns)
