"""Grading many replies, with the suite's own code and patterns kept out of this process."""

import copyreg
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import groupby, tee
from typing import Any, NamedTuple, TypeVar, cast

from pydantic_core import from_json

from benchlock.core.errors import BenchlockError
from benchlock.core.reply import Reply
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Ending, Transcript
from benchlock.core.verdict import Check, Verdict
from benchlock.core.versions import ASSERTIONS
from benchlock.scorers.built_in import TOOL_CALL, reads_only_target
from benchlock.scorers.grading import (
    Grader,
    Parsed,
    SuiteFaultError,
    SuiteStoppedError,
    reads_transcripts,
)
from benchlock.scorers.observers.probe import Lookup, Missing, NoVerdictError
from benchlock.scorers.observers.program import LOOKUP
from benchlock.scorers.observers.registry import PROBES, probe_class
from benchlock.scorers.usercode.confinement import suite_folders
from benchlock.scorers.usercode.isolation import Isolated, Stopped
from benchlock.store.plan import SUITE, Method, in_suite, own_name, suite_of
from benchlock.store.traces import transcript_of

Item = TypeVar("Item")
Result = TypeVar("Result")
Answer = tuple[Reply, Scenario, Parsed]
Graded = Verdict | SuiteFaultError | Missing
_RESULTS: list[type] = [Parsed, Verdict, Check, SuiteFaultError, SuiteStoppedError, Missing]
_RESULTS += (probe_class(name, version) for name in PROBES for version in PROBES[name])


class GuardedGrader:
    """Every method is lazy, keeps the order, and gives None for None."""

    def __new__(cls, method: Method) -> "GuardedGrader":
        return super().__new__(_BatteryGrader if method.suites else cls)

    def __init__(self, method: Method) -> None:
        has_patterns = method.scorer.name == "cli-bench" or "pattern" in str(method.scorer.options)
        # The source may be a generator's alone.
        parts = (*method.components, method.parser, *method.baselines.values())
        # Assertions may hold both code and patterns, which only the scenarios show.
        has_code = any(":" in each.name or each.name == ASSERTIONS for each in parts if each)
        self._method = method
        self._parses_calls = method.scorer.name == TOOL_CALL
        self._reads_calls = method.reads_calls
        self._parses = not reads_transcripts(method)
        self._grader: Grader | Isolated[Grader] = (
            Isolated(partial(Grader, method), suite_folders() if has_code else (), _RESULTS)
            if has_code or has_patterns
            else Grader(method)
        )
        self.reads_only_target = reads_only_target(method.scorer) and not (
            has_code or has_patterns or method.observed_readings
        )
        """Then equal replies to equal targets have one verdict, and nothing hangs or is skipped."""

    def parse(
        self, replies: Iterable[Reply | None], diagnostic: str | None = None
    ) -> Iterator[Parsed | None]:
        if not self._parses:
            yield from (None for _ in replies)
            return
        texts = (None if each is None else (self._said(each), diagnostic) for each in replies)
        for each in self._map(_parse, texts):
            yield Parsed.stopped(each.how) if isinstance(each, Stopped) else each

    def score(self, answers: Iterable[Answer | None]) -> Iterator[Graded | None]:
        for each in self._map(_score, answers):
            yield SuiteStoppedError.of_scorer(each.how) if isinstance(each, Stopped) else each

    def judge(
        self, trials: Iterable[tuple[Reply, Scenario] | None], diagnostic: str | None = None
    ) -> Iterator[Graded | None]:
        """Parse and score."""
        method = self._method
        if diagnostic is not None and (scorer := method.diagnostics[diagnostic]).observes:
            own = Method(
                scorer=scorer,
                reads_calls=method.reads_calls,
                judges=method.judges,
                sandbox=method.sandbox,
            )
            return GuardedGrader(own).judge(trials)
        to_parse, to_score = tee(trials)
        replies = (each[0] if each else None for each in to_parse)
        both = zip(to_score, self.parse(replies, diagnostic), strict=True)
        return self.score(each and (*each, parsed or Parsed()) for each, parsed in both)

    def replies(self, baseline: str, scenarios: Iterable[Scenario]) -> Iterator[str]:
        asked, named = tee(scenarios)
        texts = self._map(_reply, ((baseline, each) for each in asked))
        for scenario, text in zip(named, texts, strict=True):
            if isinstance(text, Stopped):
                raise BenchlockError(f"baseline {baseline}, on {scenario.id}: it {text.how}")
            yield text or ""

    def _said(self, reply: Reply) -> str | None:
        """A model that writes a call out as text has made none. A baseline has no other way."""
        if self._reads_calls and reply.tool_calls not in (None, "[]"):
            return reply.tool_calls
        if self._method.reads_state:
            return reply.text or ""  # The state may be right, though nothing was said of it.
        if self._method.scorer.name == ASSERTIONS:
            return reply.text or ""  # An empty reply can meet some, such as `not-contains`.
        return (reply.tool_calls if self._parses_calls else None) or reply.text

    def _map(
        self, work: Callable[[Grader, Item], Result], items: Iterable[Item | None]
    ) -> Iterator[Result | Stopped | None]:
        if isinstance(grader := self._grader, Grader):
            return (None if each is None else work(grader, each) for each in items)
        given, kept = tee(items)
        results = zip(kept, grader.map(partial(_unless_none, work), given), strict=True)
        return (None if each is None else result for each, result in results)


class _BatteryGrader(GuardedGrader):
    """Hands each trial to its own suite's grader, which sees it as it would outside a battery."""

    def __init__(self, method: Method) -> None:
        self._method, self.reads_only_target = method, False
        self._of = cache(lambda suite: GuardedGrader(method.suites[suite].method))

    def parse(
        self, replies: Iterable[Reply | None], diagnostic: str | None = None
    ) -> Iterator[Parsed | None]:
        for suite, own in self._by_suite(replies, lambda reply: reply.scenario_id):
            yield from self._of(suite).parse(own, diagnostic and own_name(diagnostic))

    def score(self, answers: Iterable[Answer | None]) -> Iterator[Graded | None]:
        for suite, own in self._by_suite(answers, lambda answer: answer[1].id):
            alone = (each and (each[0], _alone(each[1]), each[2]) for each in own)
            for verdict in self._of(suite).score(alone):
                if isinstance(verdict, Verdict) and verdict.measures:
                    named = {in_suite(suite, name): x for name, x in verdict.measures.items()}
                    yield replace(verdict, measures=named)
                else:
                    yield verdict

    def judge(
        self, trials: Iterable[tuple[Reply, Scenario] | None], diagnostic: str | None = None
    ) -> Iterator[Graded | None]:
        """A diagnostic is one suite's, and gives None on the others. `SUITE/` is its score."""
        for suite, own in self._by_suite(trials, lambda trial: trial[1].id):
            if diagnostic and suite_of(diagnostic) != suite:
                yield from (None for _ in own)
            else:
                alone = (each and (each[0], _alone(each[1])) for each in own)
                yield from self._of(suite).judge(alone, own_name(diagnostic or "") or None)

    def replies(self, baseline: str, scenarios: Iterable[Scenario]) -> Iterator[str]:
        """`?` holds the place where a suite lacks the baseline. It is never that one's answer."""
        for suite, own in groupby(scenarios, lambda scenario: suite_of(scenario.id)):
            if baseline in self._method.suites[suite].method.baselines:
                yield from self._of(suite).replies(baseline, map(_alone, own))
            else:
                yield from ("?" for _ in own)

    def _by_suite(
        self, items: Iterable[Item | None], id_of: Callable[[Item], str]
    ) -> Iterator[tuple[str, Iterator[Item | None]]]:
        """A None stays with the item before it, so that a suite's trials are one stream."""
        last = next(iter(self._method.suites))

        def suite(item: Item | None) -> str:
            nonlocal last
            last = last if item is None else suite_of(id_of(item))
            return last

        return groupby(items, suite)


def _alone(scenario: Scenario) -> Scenario:
    return replace(
        scenario,
        id=own_name(scenario.id),
        cluster=scenario.cluster and own_name(scenario.cluster),
        slices={own_name(key): value for key, value in scenario.slices.items() if key != SUITE},
    )


class _TargetAlone(NamedTuple):
    id: str
    target: Any


def target_alone(target: str, scenario_id: str = "") -> Scenario:
    """From its JSON, for a grader that `reads_only_target`. One that reads more fails aloud."""
    return cast(Scenario, _TargetAlone(scenario_id, from_json(target)))


def _unless_none(
    work: Callable[[Grader, Item], Result], grader: Grader, item: Item | None
) -> Result | None:
    return None if item is None else work(grader, item)


def _parse(grader: Grader, item: tuple[str | None, str | None]) -> Parsed:
    text, diagnostic = item
    return grader.parse(text, None if diagnostic is None else grader.diagnostics[diagnostic])


def _score(grader: Grader, answer: Answer) -> Graded:
    reply, scenario, parsed = answer
    is_one_reply = not reply.trace and Ending.of(reply.finish_reason) is Ending.FINISHED
    try:
        if grader.takes_text and is_one_reply:
            return grader.score_text(reply.text, scenario, parsed)
        trial = transcript_of(reply), scenario, parsed
        if grader.is_observed:
            return _observed(grader, trial, reply)
        return grader.score(*trial, record=reply)
    except SuiteFaultError as fault:
        return fault


def _observed(grader: Grader, trial: tuple[Transcript, Scenario, Parsed], reply: Reply) -> Graded:
    lookup = Lookup(grader.method, reply.observed)
    try:
        findings = lookup.find_all(grader.needs(*trial, reply))
    except NoVerdictError as error:
        return error.missing
    if lookup.missing:
        return lookup.missing
    graded: Graded
    token = LOOKUP.set(lookup)
    try:
        graded = grader.score(*trial, findings, reply)
    except SuiteFaultError as fault:
        graded = fault
    finally:
        LOOKUP.reset(token)
    return lookup.missing or graded


def _reply(grader: Grader, item: tuple[str, Scenario]) -> str:
    return grader.baseline(item[0])(item[1])


# A dataclass with slots is pickled several times slower than a call of its constructor.
copyreg.pickle(Check, lambda one: (Check, (one.name, one.passed, one.expected, one.actual)))
copyreg.pickle(Verdict, lambda one: (Verdict, (one.checks, one.measures, one.cause, one.value)))
