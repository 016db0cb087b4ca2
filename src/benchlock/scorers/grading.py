"""A frozen method of scoring, brought back to life."""

import inspect
import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from numbers import Real
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pydantic_core import from_json

from benchlock.checks import strip_fence
from benchlock.core.documents import validated
from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import canonical_json
from benchlock.core.message import Message
from benchlock.core.protocols import Scorer
from benchlock.core.reply import Reply
from benchlock.core.scenario import Baseline, Scenario
from benchlock.core.transcript import SANDBOX_FAULT, STATE, Ending, Transcript
from benchlock.core.verdict import AnswerScorer, Check, FormatError, Parser, Verdict
from benchlock.core.versions import ASSERTIONS, VERDICTS, pick, require_known, using
from benchlock.scorers.built_in import BUILT_IN, IMPORTED, TRANSCRIPT_SCORERS, scorer_class
from benchlock.scorers.imported import lacking
from benchlock.scorers.observers.probe import NoVerdictError, Probe
from benchlock.scorers.observers.verifier import VERIFIER_FAULT
from benchlock.scorers.templated import Templated
from benchlock.scorers.usercode.modules import ExitError, SuiteCode, describe
from benchlock.scorers.usercode.templates import compile_template
from benchlock.scorers.wholeness import is_whole
from benchlock.store.plan import ORACLE, Component, Method

if TYPE_CHECKING:
    from benchlock.scorers.assertions.scorer import Asserter

FORMAT, FINISHED = "format", "finished"
TEMPLATE, FIRST_CHOICE = "template", "first-choice"
_UNLIKELY = -1000.0
RIGHT, WRONG = Check("correct", True), Check("correct", False)
_PASSED, _FAILED = Verdict([RIGHT]), Verdict([WRONG])
_COMPLETE, _IN_FORMAT = "a complete answer", "a reply in the suite's format"
_NO_TEXT = "the reply has no text"
NEVER_RETURNED = "never returned: it"
_PARSER_STOPPED = f"the parser {NEVER_RETURNED} "

_UNFINISHED_CAUSES = {Ending.MALFORMED: "malformed output"}


class Parsed(NamedTuple):
    answer: str | None = None
    """As JSON, which is how the parse stage hands it to the score stage."""
    format_error: str | None = None
    parser_fault: str | None = None

    @classmethod
    def stopped(cls, how: str) -> Self:
        return cls(parser_fault=_PARSER_STOPPED + how)


class SuiteFaultError(Exception):
    """The suite's own code failed, which says nothing about the model."""


class SuiteStoppedError(SuiteFaultError):
    """It exited, crashed or hung."""

    @classmethod
    def of_scorer(cls, how: str) -> Self:
        return cls(f"the scorer {NEVER_RETURNED} {how}")


class Grader:
    """Runs the suite's code in this process. Commands use `GuardedGrader`, which does not."""

    def __init__(self, method: Method) -> None:
        require_known(method.checks)
        self._code = SuiteCode(method.source, method.checks)
        self.method, self.is_observed = method, method.is_observed
        self._asserter: Asserter | None = None
        if method.scorer.name == ASSERTIONS:
            self._asserter = resolve_name("benchlock.scorers.assertions.scorer:Asserter")(method)
        is_whole_trial = reads_transcripts(method) or method.reads_state
        self.takes_text = not (method.is_observed or is_whole_trial or self._asserter)
        """Whether `score_text` can stand in for `score`."""
        self._verdicts, self._takes_null = method.checks.get(VERDICTS, 1), method.has_unclear_claims
        self._parse: Parser = str
        self._built_in_oracle: Callable[[Scenario], str | None] | None = None
        self._as_asked: Callable[[Scenario, Transcript], Scenario] = lambda scenario, _: scenario
        self._contradiction: Callable[[str, Scenario], str | None] = lambda *_: None
        self._is_whole: Callable[[Message, Scenario], bool] | None = None
        self._observed: Templated | None = None
        self._baselines: dict[str, Baseline] = {}
        scorer = method.scorer
        self._score_transcript: Scorer | None = None
        if reads_transcripts(method):
            versions = TRANSCRIPT_SCORERS[scorer.name]
            score: Callable[..., Verdict] = pick(scorer.name, scorer.version or 0, versions)
            self._score_transcript = partial(score, **scorer.options)
        else:
            self._score_answer = self._answer_scorer(scorer)
        if method.parser:
            self._parse = self._code.function(method.parser.name)
        self.diagnostics = {name: self._lenient(each) for name, each in method.diagnostics.items()}

    def _answer_scorer(self, scorer: Component) -> AnswerScorer:
        name, version = scorer.name, scorer.version
        if version is None:
            return self._code.function(name)
        kind = scorer_class(name, version)
        built_in = validated(kind, scorer.options, "suite.yaml: scorer")
        self._parse, self._built_in_oracle = built_in.parse, built_in.oracle
        self._as_asked = built_in.as_asked
        self._observed = built_in if isinstance(built_in, Templated) else None
        if not self.method.parser:
            self._contradiction = built_in.contradiction
        # What is whole in a format that the suite parses for itself cannot be told.
        if self.method.scores_at_cap and not self.method.parser:
            self._is_whole = partial(is_whole, name, built_in)
        return built_in.score

    def _lenient(self, parser: Component) -> Parser:
        if parser.version is None:
            return self._code.function(parser.name)
        require_known(frozen := {parser.name: parser.version})

        def without_fence(text: str) -> Any:
            with using(frozen):
                inside = strip_fence(text)
            return self._parse(inside)

        return without_fence

    def parse(self, text: str | None, parser: Parser | None = None) -> Parsed:
        if text is None:
            return Parsed(format_error=_NO_TEXT)
        try:
            return Parsed(canonical_json((parser or self._parse)(text)))
        except FormatError as error:
            return Parsed(format_error=as_text(error) or "the reply breaks the format")
        except ExitError as error:
            return Parsed.stopped(f"raised {describe(error)}")
        except Exception as error:
            return Parsed(parser_fault=f"the parser raised {describe(error)}")

    def needs(
        self,
        transcript: Transcript,
        scenario: Scenario,
        parsed: Parsed,
        record: Reply | None = None,
    ) -> Sequence[Probe]:
        """Those whose findings `score` must be given."""
        if not (scorer := self._asserter or self._observed):
            return ()
        if isinstance(given := self._given(transcript, scenario, parsed, record), Verdict):
            return ()
        try:
            if isinstance(scorer, Templated):
                return scorer.needs(*given)
            return scorer.needs(*given, transcript, record)
        except NoVerdictError:
            raise
        except Exception as error:
            raise SuiteFaultError(f"the scorer raised {describe(error)}") from None

    def score(
        self,
        transcript: Transcript,
        scenario: Scenario,
        parsed: Parsed,
        found: Sequence[Any] = (),
        record: Reply | None = None,
    ) -> Verdict:
        """`parsed` is the transcript's answer, for a scorer that takes only that."""
        if self._score_transcript:
            return self._checked(self._score_transcript, transcript, scenario)
        if isinstance(given := self._given(transcript, scenario, parsed, record), Verdict):
            return self._asserter.unread(given) if self._asserter else given
        if self._asserter:
            return self._checked(self._asserter.score, *given, transcript, record, found)
        if self._observed:
            return self._checked(self._observed.explained, found, *given)
        if self.method.reads_state:
            return self._checked(
                partial(self._score_answer, **self._more(transcript, record)), *given
            )
        return self._checked(self._score_answer, *given)

    def _more(self, transcript: Transcript, record: Reply | None) -> dict[str, Any]:
        """What the scorer takes beside the answer and the scenario, by its parameters' names."""
        state = transcript.observed(STATE)
        if record and not record.trace:
            # A baseline runs no solver, so it gives its state as a reply that is a JSON object.
            with suppress(ValueError):
                state = STATE.adapter.validate_json(record.text or "")
        scorer = self._score_answer
        assert isinstance(scorer, partial)  # Of `SuiteCode.call`, with the function itself.
        taken = list(inspect.signature(scorer.args[0]).parameters)[2:]
        offered = {"state": state or {}, "transcript": transcript}
        return {name: offered[name] for name in taken if name in offered}

    def score_text(self, text: str | None, scenario: Scenario, parsed: Parsed) -> Verdict:
        """A trial that is one finished reply, without the cost of making its transcript."""
        return self._unreadable(text, scenario, parsed) or self._checked(
            self._score_answer, _from_json(parsed.answer or ""), scenario
        )

    def _given(
        self, transcript: Transcript, scenario: Scenario, parsed: Parsed, record: Reply | None
    ) -> tuple[Any, Scenario] | Verdict:
        """The answer and the scenario for the scorer, unless the trial is decided already."""
        if self._observed and record and (read := self._observed.read(record, transcript)):
            return read if isinstance(read, Verdict) else (read, scenario)
        if whole := self._whole_at_cap(transcript, scenario):
            # The parse stage is given no text of a conversation that was cut off.
            parsed = self.parse(whole.text) if parsed.format_error == _NO_TEXT else parsed
        elif (ending := transcript.ending) is not Ending.FINISHED:
            cause = _UNFINISHED_CAUSES.get(ending, ending.words)
            return Verdict([Check(FINISHED, False, _COMPLETE, cause)], cause=cause)
        if failed := self._unreadable(whole.text if whole else transcript.answer, scenario, parsed):
            return failed
        return _from_json(parsed.answer or ""), self._as_asked(scenario, transcript)

    def _unreadable(self, text: str | None, scenario: Scenario, parsed: Parsed) -> Verdict | None:
        """The verdict on a reply that gives no answer to score."""
        if parsed.parser_fault:
            stopped = parsed.parser_fault.startswith(_PARSER_STOPPED)
            raise (SuiteStoppedError if stopped else SuiteFaultError)(parsed.parser_fault)
        if parsed.answer is None or (clash := self._contradiction(text or "", scenario)):
            why = parsed.format_error if parsed.answer is None else clash
            return Verdict([Check(FORMAT, False, _IN_FORMAT, why)], cause="broken format")
        return None

    def _whole_at_cap(self, transcript: Transcript, scenario: Scenario) -> Message | None:
        """The closing reply, if it met the output cap and yet is one whole answer."""
        if transcript.ending is not Ending.CUT_OFF or not self._is_whole:
            return None
        turns = transcript.turns
        if len(turns) <= len(scenario.follow_ups):
            return None
        try:
            return turns[-1].reply if self._is_whole(turns[-1].reply, scenario) else None
        except ValueError as error:
            raise SuiteFaultError(f"the scorer raised {describe(error)}") from None

    def _checked(self, scorer: Callable[..., object], *given: Any) -> Verdict:
        try:
            return _verdict(scorer(*given), self._verdicts, self._takes_null)
        except ExitError as error:
            raise SuiteStoppedError.of_scorer(f"raised {describe(error)}") from None
        except Exception as error:
            raise SuiteFaultError(f"the scorer raised {describe(error)}") from None

    def baselines(self) -> dict[str, Baseline]:
        return {name: self.baseline(name) for name in self.method.coded_baselines}

    def baseline(self, name: str) -> Baseline:
        if name not in self._baselines:
            self._baselines[name] = _guarded(name, self._baseline(self.method.baselines[name]))
        return self._baselines[name]

    def _baseline(self, baseline: Component) -> Callable[[Scenario], str | None]:
        if baseline.name == TEMPLATE:
            render = compile_template(
                baseline.options["text"], "a baseline", version=baseline.version or 1
            )
            return lambda scenario: render(template_values(scenario))
        if baseline.name == ORACLE and self._built_in_oracle:
            return self._built_in_oracle
        if baseline.name == FIRST_CHOICE:
            return partial(choosing, 0)
        return self._code.function(baseline.name)


def choosing(place: int, scenario: Scenario) -> str:
    """The likelihoods of a model that is sure of one continuation."""
    places = range(len(scenario.continuations))
    return json.dumps([[0, True] if at == place else [_UNLIKELY, False] for at in places])


def reads_transcripts(method: Method) -> bool:
    """Whether its scorer judges all that was done, and not a parsed answer."""
    return method.scorer.name in TRANSCRIPT_SCORERS


def is_about_form(name: str, expected: str | None) -> bool:
    """Whether a check is Benchlock's `format` or `finished`. A suite may use those names too."""
    return (name, expected) in ((FORMAT, _IN_FORMAT), (FINISHED, _COMPLETE), (FINISHED, FINISHED))


def loss_in(transcript: Transcript, method: Method) -> str | None:
    """Why finished work has no verdict. It is lost, and yet never sampled again."""
    if method.scorer.name == IMPORTED:
        return lacking(transcript, method.scorer.options["score"])
    if transcript.ending is not Ending.FINISHED:
        return None
    # Only an oracle shows that the verifier works, and so that the agent's work broke it.
    unproven = None if ORACLE in method.baselines else transcript.observed(VERIFIER_FAULT)
    return transcript.observed(SANDBOX_FAULT) or unproven


def ending_check(ending: Ending) -> Check:
    """However right its work, an agent that did not finish has failed."""
    return Check(FINISHED, ending is Ending.FINISHED, FINISHED, ending.words)


def has_format(method: Method) -> bool:
    """Whether a reply can break the suite's format, as against being merely wrong."""
    name, version = method.scorer.name, method.scorer.version or 0
    built_in = scorer_class(name, version) if name in BUILT_IN else None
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


def _verdict(result: Any, version: int, takes_null: bool) -> Verdict:
    """Made of plain values only, whatever the scorer put in it."""
    # NumPy's bool is known by its dtype, since an exported task may have no NumPy.
    if isinstance(result, bool) or (getattr(result, "dtype", "") == "bool" and not result.ndim):
        return _PASSED if result else _FAILED
    if isinstance(result, Real) and version > 1:
        result = Verdict(value=float(result))
    if not isinstance(result, Verdict) or (not result.checks and result.value is None):
        number = ", a number from 0 to 1" * (version > 1)
        raise TypeError(f"it must return a bool{number}, or a Verdict with at least one Check")
    checks = [_plain(check, _PASSES[version]) for check in result.checks]
    measures = {
        str(name): None if value is None and takes_null else _plain_measure(value)
        for name, value in result.measures.items()
    }
    value = None if result.value is None else _plain_value(result.value)
    # Whoever reads a trial that did not pass looks for the check that failed.
    if value is not None and all(each.passed for each in checks) and (value < 1 or not checks):
        checks.append(Check("value", value == 1, "1", f"{value:.6g}"))
    return Verdict(checks, measures, as_text(result.cause), value)


def _plain_measure(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError("a measure must be a finite number; leave out an unknown one")
    return float(value)


def _plain_value(value: object) -> float:
    """Rounded, so that ten tenths make 1 and the last bits never differ between machines."""
    if not isinstance(value, Real) or not 0 <= (rounded := round(float(value), 9)) <= 1:
        raise ValueError(f"a value must be a number from 0 to 1, not {value!r:.60}")
    return rounded + 0.0


def _plain(check: Check, passes: Callable[[Check], bool]) -> Check:
    if not isinstance(check, Check) or check.name is None:
        raise TypeError(f"a Verdict holds Checks with names, not {check!r:.60}")
    is_typed = type(check.name) is type(check.expected) is type(check.actual) is str
    is_typed = is_typed and type(check) is Check and type(check.passed) is bool
    if is_typed and f"{check.name}{check.expected}{check.actual}".isascii():
        return check  # The usual one needs no copy.
    name = as_text(check.name) or ""
    return Check(name, passes(check), as_text(check.expected), as_text(check.actual))


def _plainly_passes(check: Check) -> bool:
    passed: object = check.passed
    # Python takes 0.05, "no" and [False] for true.
    if passed and passed != 1 and not isinstance(passed, re.Match):
        raise TypeError(
            f"the check {check.name!r} must be given True or False, not {passed!r:.60}; "
            "compare a number with a threshold, and report it under `measures`"
        )
    return bool(passed)


_PASSES: Mapping[int, Callable[[Check], bool]] = {
    1: lambda check: bool(check.passed),
    2: _plainly_passes,
}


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
        return str(text)

    return reply
