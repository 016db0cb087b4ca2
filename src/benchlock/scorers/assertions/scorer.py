"""From a reply and its case's assertions to one verdict."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import Field

from benchlock.core.reply import Reply
from benchlock.core.scenario import THRESHOLD, Scenario
from benchlock.core.transcript import METADATA, Transcript
from benchlock.core.verdict import Check, FormatError, Verdict
from benchlock.core.versions import JUDGE, Versions
from benchlock.scorers.assertions.assertion import (
    COST,
    IN_METADATA,
    LATENCY,
    PYTHON,
    RUBRIC,
    SET,
    Assertion,
    Found,
    assertions_in,
    flattened,
)
from benchlock.scorers.assertions.python import PythonAssertions
from benchlock.scorers.assertions.text import ON_TEXT
from benchlock.scorers.base import BuiltIn, WholeReply, quote
from benchlock.scorers.built_in import scorer_class
from benchlock.scorers.observers.probe import Probe
from benchlock.scorers.templated import Templated
from benchlock.store.plan import Method

WEIGHTED_SCORE = "weighted_score"
_NANOS_PER_USD = 10**9


class Assertions(WholeReply):
    """The options of `scorer: assertions`. An `Asserter` does the scoring."""

    judge: str | None = Field(None, min_length=1)
    """The file of conf/models/ that judges `llm-rubric`."""

    def parse(self, text: str) -> str:
        """Not trimmed, since `equals` and `starts-with` see white space."""
        return text


class Trial(NamedTuple):
    text: str
    scenario: Scenario
    transcript: Transcript
    record: Reply | None

    @property
    def metadata(self) -> dict[str, Any]:
        return self.transcript.observed(METADATA) or {}

    def output(self, assertion: Assertion) -> Any:
        """The reply, or the part of the metadata that `transform` names. None if there is none."""
        if assertion.transform is None:
            return self.text
        found: Any = self.metadata
        for name in assertion.transform.removeprefix(IN_METADATA).split("."):
            found = found.get(name) if isinstance(found, dict) else None
        return found


class _Result(NamedTuple):
    passed: bool
    score: float


class _Sheet:
    """A trial's checks and metrics, as they are found."""

    def __init__(self) -> None:
        self.checks: list[Check] = []
        self.metrics: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.lacks_figure = False
        self._names = Counter[str]()

    def add(self, name: str, passed: bool, expected: str, actual: str) -> None:
        """A name quotes no value, since a bundle of scores keeps the names and hides the cases."""
        self._names[name] += 1
        name += f" #{self._names[name]}" * (self._names[name] > 1)
        self.checks.append(Check(name, passed, quote(expected), actual[:2000]))


def built_in_of(
    assertion: Assertion, scenario: Scenario, versions: Versions
) -> tuple[BuiltIn, Scenario]:
    """The scorer that an assertion names, and the scenario with the value as its target."""
    kind = assertion.kind
    scorer = scorer_class(kind, versions[kind]).model_validate(assertion.options)
    if (value := assertion.value) is None:
        return scorer, scenario
    return scorer, replace(scenario, target=value if isinstance(value, list) else [value])


class Asserter:
    def __init__(self, method: Method) -> None:
        self._judge, self._versions = method.scorer.judge, method.checks
        self._python = PythonAssertions(method.source, method.checks)

    def needs(
        self, answer: Any, scenario: Scenario, transcript: Transcript, record: Reply | None
    ) -> list[Probe]:
        trial = Trial(_as_text(answer), scenario, transcript, record)
        return [
            probe.model_copy(update={"is_metadata": True})
            if each.transform and probe.judge
            else probe
            for each in flattened(assertions_in(scenario))
            for probe in self._probes(each, trial)
        ]

    def score(
        self,
        answer: Any,
        scenario: Scenario,
        transcript: Transcript,
        record: Reply | None,
        findings: Sequence[Any],
    ) -> Verdict:
        """There is a finding for each probe that `needs` gave, in order."""
        trial = Trial(_as_text(answer), scenario, transcript, record)
        sheet, threshold = _Sheet(), trial.scenario.inputs.get(THRESHOLD)
        result = self._all(assertions_in(trial.scenario), threshold, trial, iter(findings), sheet)
        if threshold is not None:
            sheet.add(THRESHOLD, result.passed, _at_least(threshold), f"{result.score:.6g}")
        measures = {WEIGHTED_SCORE: result.score}
        measures |= {f"metric.{name}": _mean(each) for name, each in sheet.metrics.items()}
        # The value is the pass alone, so that the headline and the gate count passes.
        return Verdict(sheet.checks, measures, value=int(result.passed and not sheet.lacks_figure))

    def unread(self, failure: Verdict) -> Verdict:
        """A reply that was refused or cut off scores 0, or the mean would leave it out."""
        return replace(failure, measures={WEIGHTED_SCORE: 0})

    def _all(
        self,
        assertions: Sequence[Assertion],
        threshold: float | None,
        trial: Trial,
        findings: Iterator[Any],
        sheet: _Sheet,
    ) -> _Result:
        results = []
        for each in assertions:
            if each.kind == SET:
                result = self._all(each.members, each.threshold, trial, findings, sheet)
                wanted = "all of its members" if each.threshold is None else None
                expected = wanted or _at_least(each.threshold or 0)
                sheet.add(each.metric or SET, result.passed, expected, f"{result.score:.6g}")
            else:
                result = _noted(each, self._find(each, trial, findings), sheet)
            if each.metric:
                sheet.metrics[each.metric].append((result.score, each.weight or 1))
            results.append(result)
        score = _mean([(x.score, of.weight) for x, of in zip(results, assertions, strict=True)])
        passed = all(each.passed for each in results) if threshold is None else score >= threshold
        return _Result(passed, score)

    def _find(self, assertion: Assertion, trial: Trial, findings: Iterator[Any]) -> Found:
        own = [next(findings) for _ in self._probes(assertion, trial)]
        if (output := trial.output(assertion)) is None:
            return _without_metadata(assertion, trial)
        found = self._check(assertion, output, trial._replace(text=_as_text(output)), own)
        if assertion.transform is None:
            return found
        where = assertion.transform.removeprefix("context.")
        return found._replace(actual=f"{where}: {found.actual}")

    def _check(self, assertion: Assertion, output: Any, trial: Trial, own: Sequence[Any]) -> Found:
        if assertion.options is not None:
            return self._by_built_in(assertion, trial, own)
        if assertion.kind == RUBRIC:
            return _by_rubric(assertion, own)
        if assertion.kind == PYTHON:
            return self._python.run(assertion, output, trial.scenario, trial.metadata)
        if assertion.kind in (LATENCY, COST):
            return _by_record(assertion, trial.record)
        return ON_TEXT[assertion.kind](assertion, trial.text)

    def _probes(self, assertion: Assertion, trial: Trial) -> Sequence[Probe]:
        if (output := trial.output(assertion)) is None:
            return ()
        trial = trial._replace(text=_as_text(output))
        if assertion.kind == RUBRIC:
            # The rubric is rendered already, so it is passed as a column and not as a template.
            options = {"model": self._judge, "rubric": "{{ rubric }}"}
            judge = Assertion(type=JUDGE, options=options)
            scenario = replace(trial.scenario, inputs={"rubric": assertion.value})
            probes = self._probes(judge, trial._replace(scenario=scenario))
            return [each.model_copy(update={"scored": True}) for each in probes]
        if assertion.options is None:
            return ()
        scorer, scenario = built_in_of(assertion, trial.scenario, self._versions)
        if not isinstance(scorer, Templated):
            return ()
        if trial.record and (steps := scorer.read(trial.record, trial.transcript)):
            return scorer.needs(steps, scenario)
        try:
            answer = scorer.parse(trial.text)
        except FormatError:
            return ()
        return scorer.needs(answer, scorer.as_asked(scenario, trial.transcript))

    def _by_built_in(self, assertion: Assertion, trial: Trial, findings: Sequence[Any]) -> Found:
        scorer, scenario = built_in_of(assertion, trial.scenario, self._versions)
        try:
            answer = scorer.parse(trial.text)
            if clash := scorer.contradiction(trial.text, scenario):
                raise FormatError(clash)
        except FormatError as error:
            return Found(False, f"an answer that {assertion.kind} can read", str(error))
        if isinstance(scorer, Templated):
            verdict = scorer.explained(findings, answer, scenario)
        else:
            verdict = scorer.score(answer, scenario)
        shown = next((each for each in verdict.checks if not each.passed), verdict.checks[0])
        threshold = assertion.threshold
        holds = verdict.passed if threshold is None else verdict.score >= threshold
        return Found(holds, shown.expected or shown.name, shown.actual or "nothing", verdict.score)


def _without_metadata(assertion: Assertion, trial: Trial) -> Found:
    """A baseline that is code retrieves nothing, so one that answers is held to its text alone."""
    if trial.text.strip() and not (trial.record and trial.record.try_id):
        return Found(not assertion.is_negated, str(assertion.transform), "a baseline has none")
    return Found(None, str(assertion.transform), "the application returned no such metadata")


def _by_rubric(assertion: Assertion, findings: Sequence[Any]) -> Found:
    rubric, threshold = str(assertion.value), assertion.threshold
    if not findings:
        return Found(False, rubric, "blank answer")
    [said] = findings
    if threshold is not None and said["score"] < threshold:
        below = f"{said['reason']} ({said['score']:g} is below the threshold {threshold:g})"
        return Found(False, rubric, below, said["score"])
    return Found(said["pass"], rubric, said["reason"], said["score"])


def _by_record(assertion: Assertion, record: Reply | None) -> Found:
    is_cost, limit = assertion.kind == COST, assertion.threshold
    unit = "${:.9g}" if is_cost else "{:.9g} ms"
    expected = f"at most {unit.format(limit)}" if limit is not None else "any cost"
    figure: float | None = 0
    # A baseline that is code has no try. It takes no time and costs nothing.
    if record and record.try_id:
        figure = record.cost_nanos if is_cost else record.latency_ms
    if figure is None:
        advice = "; give the model a `price`" * is_cost
        return Found(None, expected, f"the record has no {assertion.kind}{advice}")
    figure = figure / _NANOS_PER_USD if is_cost else figure
    if limit is None:
        return Found(True, expected, unit.format(figure), figure)
    return Found(figure <= limit, expected, unit.format(figure))


def _noted(assertion: Assertion, found: Found, sheet: _Sheet) -> _Result:
    """With `not-` and a weight of 0 taken into account."""
    passed = found.holds is not None and found.holds != assertion.is_negated
    score = float(passed) if found.score is None else found.score
    if found.score is not None and assertion.is_negated and assertion.kind != PYTHON:
        score = 1 - score
    actual = found.actual
    if found.holds is None and assertion.kind in (LATENCY, COST):
        sheet.lacks_figure = True
    elif assertion.weight == 0 and not passed:
        passed, actual = True, f"{actual} (its weight is 0, so it cannot fail)"
    expected = "not: " * assertion.is_negated + found.expected
    sheet.add(assertion.metric or assertion.type, passed, expected, actual)
    return _Result(passed, score)


def _as_text(answer: Any) -> str:
    """A suite's own parser may give any JSON value."""
    return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)


def _at_least(threshold: float) -> str:
    return f"a weighted score of at least {threshold:g}"


def _mean(weighted: Sequence[tuple[float, float]]) -> float:
    """Added up plainly, as `sum` rounds otherwise from one Python to the next."""
    total = weights = 0.0
    for score, weight in weighted:
        total, weights = total + score * weight, weights + weight
    return total / weights if weights else 0.0
