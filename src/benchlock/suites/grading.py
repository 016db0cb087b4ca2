"""A frozen method of scoring, brought back to life."""

import importlib
import json
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, cast

from pydantic_core import from_json

from benchlock.authoring import Baseline, Check, FormatError, Parser, Scenario, Scorer, Verdict
from benchlock.checks import claims, strip_fence
from benchlock.errors import BenchlockError
from benchlock.plan.plan import ORACLE, Component, Method
from benchlock.providers import Finish
from benchlock.suites.code import SuiteCode, describe
from benchlock.suites.scorers import BUILT_IN
from benchlock.suites.templates import compile_template
from benchlock.tables.documents import validated
from benchlock.tables.hashing import canonical_json

CHECK_VERSIONS = {
    "claims_success": claims.VERSION,
    "last_number": 1,
    "same_json": 1,
    "strict_json": 1,
    "strip_fence": 1,
}

FORMAT, FINISHED = "format", "finished"
TEMPLATE, RECORDED = "template", "recorded"
RIGHT, WRONG = Check("correct", True), Check("correct", False)

# However right its text, a reply that ended so is the model's failure.
UNFINISHED: Mapping[str | None, str] = {
    Finish.LENGTH: "cut off",
    Finish.REFUSAL: "refusal",
    Finish.BAD_OUTPUT: "malformed output",
}


class TraceScorer(Protocol):
    """The scorer of a kind of agent suite: a module with these two names."""

    VERSION: int

    def score(self, trace: Any, scenario: Scenario) -> Verdict: ...


class Parsed(NamedTuple):
    answer: str | None = None
    """As JSON, which is how the parse stage hands it to the score stage."""
    format_error: str | None = None
    parser_fault: str | None = None


class SuiteFaultError(Exception):
    """The suite's own code failed, which says nothing about the model."""


class Grader:
    def __init__(self, method: Method) -> None:
        for name, version in method.checks.items():
            _require_version(name, version, CHECK_VERSIONS.get(name))
        self._code = SuiteCode(method.source)
        self._method = method
        self._parse: Parser = str
        self._built_in_oracle: Callable[[Scenario], str | None] | None = None
        self._score = self._scorer(method.scorer)
        if method.parser:
            self._parse = self._code.function(method.parser.name)
        self.diagnostics = {name: self._lenient(each) for name, each in method.diagnostics.items()}

    def _scorer(self, scorer: Component) -> Scorer:
        if scorer.version is None:
            return self._code.function(scorer.name)
        if scorer.name not in BUILT_IN:
            module = _trace_scorer(scorer.name)
            _require_version(scorer.name, scorer.version, module.VERSION)
            return module.score
        built_in = validated(BUILT_IN[scorer.name], scorer.options, "suite.yaml: scorer")
        _require_version(scorer.name, scorer.version, built_in.version)
        self._parse, self._built_in_oracle = built_in.parse, built_in.oracle
        return built_in.score

    def _lenient(self, parser: Component) -> Parser:
        if parser.name == "strip_fence":
            return lambda text: self._parse(strip_fence(text))
        return self._code.function(parser.name)

    def parse(self, text: str | None, parser: Parser | None = None) -> Parsed:
        if text is None:
            return Parsed(format_error="the reply has no text")
        try:
            return Parsed(canonical_json((parser or self._parse)(text)))
        except FormatError as error:
            return Parsed(format_error=as_text(error) or "the reply breaks the format")
        except Exception as error:
            return Parsed(parser_fault=f"the parser raised {describe(error)}")

    def score(self, parsed: Parsed, finish: str | None, scenario: Scenario) -> Verdict:
        if finish in UNFINISHED:
            checks = [Check(FINISHED, False, "a complete answer", UNFINISHED[finish])]
            return Verdict(checks, cause=UNFINISHED[finish])
        if parsed.parser_fault:
            raise SuiteFaultError(parsed.parser_fault)
        if parsed.answer is None:
            check = Check(FORMAT, False, "a reply in the suite's format", parsed.format_error)
            return Verdict([check], cause="broken format")
        try:
            return _verdict(self._score(_from_json(parsed.answer), scenario))
        except Exception as error:
            raise SuiteFaultError(f"the scorer raised {describe(error)}") from None

    def grade(self, text: str | None, scenario: Scenario) -> Verdict:
        return self.score(self.parse(text), None, scenario)

    def baselines(self) -> dict[str, Baseline]:
        """Those that are code. An agent suite's are recorded runs instead."""
        each = self._method.baselines.items()
        return {
            name: _guarded(name, self._baseline(one)) for name, one in each if one.name != RECORDED
        }

    def _baseline(self, baseline: Component) -> Callable[[Scenario], str | None]:
        if baseline.name == TEMPLATE:
            render = compile_template(baseline.options["text"], "a baseline")
            return lambda scenario: render(template_values(scenario))
        if baseline.name == ORACLE and self._built_in_oracle:
            return self._built_in_oracle
        return self._code.function(baseline.name)


def ending_check(ending: str) -> Check:
    """However right its work, an agent that did not finish has failed."""
    return Check(FINISHED, ending == "finished", "finished", ending.replace("_", " "))


def has_format(method: Method) -> bool:
    """Whether a reply can break the suite's format, as against being merely wrong."""
    built_in = BUILT_IN.get(method.scorer.name)
    return method.parser is not None or bool(built_in and built_in.has_format)


def template_values(scenario: Scenario) -> dict[str, Any]:
    """What a baseline's template can use: the case's columns, and its first accepted target."""
    target = scenario.target
    return {
        **scenario.inputs,
        "target": target[0] if isinstance(target, list) and target else target,
    }


def as_text(value: object) -> str | None:
    """What a suite's code gave, as text that a table can hold."""
    return None if value is None else str(value).encode(errors="replace").decode()


def _from_json(answer: str) -> Any:
    try:
        return from_json(answer)
    except ValueError:
        # A model can spell out a lone surrogate, which only the slower reader accepts.
        return json.loads(answer)


def _verdict(result: object) -> Verdict:
    if isinstance(result, bool):
        return Verdict([RIGHT if result else WRONG])
    if not isinstance(result, Verdict) or not result.checks:
        raise TypeError("it must return a bool, or a Verdict with at least one Check")
    if not all(math.isfinite(value) for value in result.measures.values()):
        raise ValueError("a measure must be a finite number; leave out an unknown one")
    return result


def _guarded(name: str, baseline: Callable[[Scenario], str | None]) -> Baseline:
    def reply(scenario: Scenario) -> str:
        try:
            text = baseline(scenario)
        except Exception as error:
            raise BenchlockError(f"baseline {name}, on {scenario.id}: {describe(error)}") from None
        if not isinstance(text, str):
            raise BenchlockError(
                f"baseline {name} gave no text for {scenario.id}: "
                f"set baselines.{name} in suite.yaml to a template or a function that does"
            )
        return text

    return reply


def _trace_scorer(name: str) -> TraceScorer:
    modules = {"cli-bench": "clibench.scoring", "harbor": "harbor.scoring"}
    if name not in modules:
        raise BenchlockError(f"the plan needs the scorer {name}: upgrade Benchlock")
    return cast(TraceScorer, importlib.import_module(f"benchlock.suites.{modules[name]}"))


def _require_version(name: str, frozen: int, present: int | None) -> None:
    if frozen != present:
        raise BenchlockError(f"the plan needs version {frozen} of {name}: upgrade Benchlock")
