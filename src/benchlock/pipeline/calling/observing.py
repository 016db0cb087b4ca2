"""The call stage's work on answers already given: the findings that their scoring lacks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from benchlock.core.errors import IncompleteError
from benchlock.core.message import Message
from benchlock.core.reply import Quoted, Reply
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import METADATA, Transcript
from benchlock.core.versions import ASSERTIONS
from benchlock.core.wording import counted
from benchlock.ledger.archive import Archive
from benchlock.pipeline.calling.budget import BYTES_PER_TOKEN, WorstCase
from benchlock.pipeline.calling.figures import Replies, new_figures, require_lm_eval
from benchlock.pipeline.calling.overruns import with_overruns
from benchlock.pipeline.calling.probing import (
    Answer,
    EarlierVerdicts,
    Prober,
    WantedProbe,
    fill_in,
    sandboxes_of,
    try_out,
    wanted_probes,
    worst_nanos,
)
from benchlock.pipeline.calling.reuse import unproven
from benchlock.pipeline.references import References, set_against, with_stand_in
from benchlock.pipeline.selection import Progress, Selection, Target
from benchlock.pipeline.vetting.pins import fitting_pins, pins_of
from benchlock.pipeline.vetting.self_test import made_up, oracle_faults, refuse
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.interrupts import Interruption
from benchlock.runner.pacing import raised
from benchlock.scorers.guarded import GuardedGrader
from benchlock.scorers.observers.probe import Missing, Probe
from benchlock.scorers.preference import Reference, reference_of
from benchlock.scorers.steps import MAX_BYTES
from benchlock.solvers import solver_for
from benchlock.store.figures import FIGURES
from benchlock.store.observations import (
    PINS,
    USES,
    Address,
    Observations,
    PinnedVerdict,
    recorded_pins,
)
from benchlock.store.plan import ORACLE, Component
from benchlock.store.records import ANSWERED, closing_record
from benchlock.store.runs import Purpose, Run, new_invocation
from benchlock.store.snapshot import Snapshot
from benchlock.store.traces import encode_trace


class Observing:
    """It covers every run that is scored like the selected ones, imports and earlier runs too."""

    def __init__(
        self, selection: Selection, replies: Replies, reused: Mapping[tuple[str, str], list[Answer]]
    ) -> None:
        """The answers that are to be `reused` are known before they are recorded."""
        self._selection, self._replies, self._reused = selection, replies, reused
        self._job, self._store = selection.job, selection.job.store
        self._plan = self._store.history().scoring_plan_of(selection.plan)
        self._method = method = self._plan.scoring.method
        is_own = self._plan.scores_like(selection.plan)
        self._scenarios = selection.scenarios if is_own else self._store.scenarios(self._plan)
        self._readings = method.observed_readings
        self._known = Observations(self._store)
        self._earlier = EarlierVerdicts(self._job, self._plan, self._scenarios)
        self._spared = Counter[str]()
        job = self._job
        self._sandboxes = sandboxes_of(job if is_own else replace(job, config=job.written))

    @cached_property
    def judges(self) -> dict[str, Endpoint]:
        job = self._job
        found = (
            Endpoint.of(name, job.judge(name), job.config.execution, job.project.root)
            for name in self._method.judges
        )
        return {each.model: with_overruns(job.project, each) for each in found}

    def worst_case(self, work: Mapping[Target, Progress]) -> WorstCase:
        """The judges' calls: on the answers that wait, and on all that `work` could add."""
        total = WorstCase()
        judged = {name: each.judge for name, each in self._readings.items() if each.judge}
        recorded = self._answers() if judged else []
        for diagnostic, judge in judged.items():
            endpoint = self.judges[judge]
            answers = list(self._with_reused(recorded, self._readings[diagnostic].against, work))
            costs = list(self._costs(diagnostic, endpoint, answers, work))
            unpriced = 0 if endpoint.has_worst_case else len(costs)
            total += WorstCase(0, len(costs), sum(costs), endpoint.execution.max_attempts, unpriced)
        return total

    def describe_reuse(self) -> Iterator[str]:
        """Lines on the verdicts that are reused, and on those that a `revision` would spare."""
        for judge, count in self._spared.items():
            if count:
                yield f"reuses {counted(count, 'verdict')} of {judge}"
            if self._earlier.of_judge(judge).lacks_revision:
                yield unproven(judge)

    @contextmanager
    def around(
        self, archive: Archive, allowance: str | None, interruption: Interruption
    ) -> Iterator[None]:
        """Before models are called, the oracle must pass. After them, all answers are observed."""
        if not self._readings:
            yield
            return
        self._store.add_plan(self._plan, self._scenarios)
        prober = Prober(
            self._plan,
            archive,
            self._known,
            self._sandboxes,
            self.judges,
            allowance,
            interruption,
            self._earlier,
        )
        self._prove_oracle(archive, prober)
        yield
        answers = self._answers()
        for diagnostic in self._readings:
            fill_in(self._method, answers, self._known, prober, diagnostic)
        self._record_uses(archive, answers)
        self._record_pins(archive)
        if figures := new_figures(self._store, self._plan, self._replies):
            self._note(archive, FIGURES, figures)

    def preflight(self) -> None:
        """No answer is bought that could not then be observed."""
        for endpoint in self.judges.values():
            endpoint.preflight()
        if self._method.runs_answers:
            _ = self._sandboxes.engine
        require_lm_eval(self._plan)

    def _prove_oracle(self, archive: Archive, prober: Prober) -> None:
        """The oracle's sandbox runs are recorded only if all pass: the machine may be at fault."""
        method, known = self._method, self._known
        if not method.is_observed or ORACLE not in method.coded_baselines:
            return
        known.catch_up()
        answers = self._baseline(ORACLE)
        made = try_out(method, answers, known, self._sandboxes)
        if method.scoring_judges:
            fill_in(method, answers, known, prober)
        refuse(list(oracle_faults(method, self._scenarios, known)))
        verdicts = GuardedGrader(method).judge(known.attached_to(answers))
        for (reply, _), verdict in zip(answers, verdicts, strict=True):
            if isinstance(verdict, Missing):
                raise IncompleteError(
                    f"the oracle comes first, and has no verdict on {reply.scenario_id}: {verdict}"
                )
        for observer, records in made.items():
            archive.add(prober.run_for(observer), records)

    def _with_reused(
        self, recorded: list[Answer], against: str | None, work: Mapping[Target, Progress]
    ) -> Iterator[Answer]:
        """Each with the reference's answer, where reuse leaves no doubt of what that will be."""
        asked = {run.id: run.condition for run in self._store.runs()}
        first = min(self._plan.request.conditions)  # Where a baseline meets the reference.
        answers = [(asked.get(each[0].run_id, first), each) for each in recorded]
        for (model, condition), own in self._reused.items():
            answers += ((condition, each) for each in own if model != against)
        sure = dict(self._foreseen(against, work)) if against and self._reused else {}
        for condition, (reply, scenario) in answers:
            found = sure.get((condition, scenario.id, reply.repeat))
            if against and found and not reference_of(reply, against).is_known:
                yield set_against(reply, against, found), scenario
            else:
                yield reply, scenario

    def _foreseen(
        self, against: str, work: Mapping[Target, Progress]
    ) -> Iterator[tuple[tuple[str, str, int], Reference]]:
        references = References(Snapshot(self._store), self._replies)
        to_buy = {at.condition: each.todo for at, each in work.items() if at.model == against}
        for condition in self._selection.plan.request.conditions:
            reused = (reply for reply, _ in self._reused.get((against, condition), ()))
            found = references.foreseen(against, condition, reused)
            for trial in found.keys() - to_buy.get(condition, ()):
                yield (condition, *trial), found[trial]

    def _costs(
        self,
        diagnostic: str | None,
        endpoint: Endpoint,
        answers: list[Answer],
        work: Mapping[Target, Progress],
    ) -> Iterator[int]:
        wants = wanted_probes(self._method, answers, self._known, diagnostic)
        waiting = [each for each in wants if each.probe.judge]
        said = self._earlier.find(waiting)
        if waiting:
            self._spared[endpoint.model] += len(said)
        unsaid = [each.probe for each in waiting if each.address not in said]
        yield from self._worst(endpoint, unsaid, 0)
        scorer, coming = self._readings[diagnostic], defaultdict(list)
        against, request = scorer.against, self._selection.plan.request
        for target, progress in work.items():
            if target.model == against or not progress.todo:
                continue
            likely, shown = self._likely_wants(target.condition, diagnostic), [target.model]
            if against:
                # With `--models`, the plan may not say how long the reference's answers can be.
                shown.append(against if against in request.models else target.model)
            for want in (each for name, _ in progress.todo for each in likely.get(name, ())):
                size = sum(self._most_bytes(scorer, each, target.condition, want) for each in shown)
                coming[size].append(want.probe)
        if against and against in request.models:
            for want in self._wants_once_answered(against, diagnostic, answers, work):
                size = max(self._most_bytes(scorer, against, x, want) for x in request.conditions)
                coming[size].append(want.probe)
        for size, probes in coming.items():
            yield from self._worst(endpoint, probes, size)

    def _most_bytes(self, scorer: Component, model: str, condition: str, want: WantedProbe) -> int:
        """The most bytes that one trial of this model can add to its judge's request."""
        plan, scenario, quotes = self._selection.plan, want.answer[1], want.probe.quotes
        replies = 1 + len(scenario.follow_ups if quotes else ())
        if quotes is Quoted.CONVERSATION and plan.request.solver:
            return plan.request.solver.max_request_bytes
        if quotes is Quoted.STEPS and (
            scenario.task or solver_for(plan, model, condition).max_calls(scenario) > replies
        ):
            return int(scorer.options.get("max_bytes", MAX_BYTES))
        return int(replies * plan.requested(model, condition)["max_tokens"] * BYTES_PER_TOKEN)

    def _wants_once_answered(
        self,
        against: str,
        diagnostic: str | None,
        answers: list[Answer],
        work: Mapping[Target, Progress],
    ) -> Iterator[WantedProbe]:
        """The probes that existing answers will need once `work` has the reference's answers."""
        coming = {name for at, each in work.items() if at.model == against for name, _ in each.todo}
        coming |= {scenario.id for own in self._reused.values() for _, scenario in own}
        waiting = [
            (with_stand_in(reply, against), scenario)
            for reply, scenario in answers
            if scenario.id in coming and not reference_of(reply, against).is_known
        ]
        # Equal answers may meet different references, so each counts.
        verdicts = GuardedGrader(self._method).judge(waiting, diagnostic)
        for answer, verdict in zip(waiting, verdicts, strict=True):
            for probe in verdict.probes if isinstance(verdict, Missing) else ():
                yield WantedProbe(Address("", ""), probe, answer, 0)

    def _worst(self, endpoint: Endpoint, probes: list[Probe], more_bytes: int) -> list[int]:
        asking = (each for each in probes if each.judge)  # Assertions may also run code.
        costs = (worst_nanos(endpoint, self._plan, each, more_bytes) for each in asking)
        return [raised(each, endpoint.overrun) for each in costs]

    def _likely_wants(self, condition: str, diagnostic: str | None) -> dict[str, list[WantedProbe]]:
        """By scenario. The oracle's answer, which any parser takes, stands in for the model's."""
        method, scenarios = self._method, self._scenarios.under(condition)
        texts: Iterable[str] = ["?"] * len(scenarios)
        if ORACLE in method.coded_baselines:
            texts = GuardedGrader(method).replies(ORACLE, scenarios)
        sent = self._selection.plan.request.conditions.get(condition)
        answers = [
            (reply, replace(scenario, condition_system=sent.system if sent else None))
            for reply, scenario in made_up(texts, scenarios)
        ]
        for at, (reply, scenario) in enumerate(answers):
            if method.of(scenario.id).scorer.name == ASSERTIONS:
                answers[at] = _with_stand_in_metadata(reply, scenario), scenario
        if against := self._readings[diagnostic].against:
            answers = [(with_stand_in(reply, against), scenario) for reply, scenario in answers]
        wants = defaultdict(list)
        for each in wanted_probes(method, answers, self._nothing, diagnostic):
            wants[each.answer[1].id].append(each)
        return wants

    def _answers(self) -> list[Answer]:
        self._known.catch_up()
        snapshot, answers = Snapshot(self._store), list[Answer]()
        references = References(snapshot, self._replies)
        alike = [x for x in snapshot.reported_runs if x.scoring_plan.scores_like(self._plan)]
        for name in self._method.coded_baselines:
            own = self._baseline(name)
            replies: Iterable[Reply] = (reply for reply, _ in own)
            if baseline := next((x for x in alike if x.is_code and x.model == name), None):
                replies = references.attached(baseline, replies)
            answers += zip(replies, (scenario for _, scenario in own), strict=True)
        for reported in alike:
            if reported.run:
                replies = references.attached(reported, self._replies(snapshot, reported))
                trials = zip(replies, reported.trials(), strict=True)
                answers += [
                    (reply, scenario)
                    for reply, (scenario, _) in trials
                    if reply.status == ANSWERED and reply.key not in snapshot.history.withheld
                ]
        return answers + [answer for answer, _ in self._pins]

    def _baseline(self, name: str) -> list[Answer]:
        texts = GuardedGrader(self._method).replies(name, self._scenarios)
        answers = made_up(texts, self._scenarios)
        return [each for each in answers if name in self._method.of(each[1].id).baselines]

    @property
    def _nothing(self) -> Observations:
        return Observations(self._store)

    @cached_property
    def _pins(self) -> list[tuple[Answer, bool]]:
        """The pinned answers that a judge is measured against, less the withheld ones."""
        if not self._method.scoring_judges:
            return []
        withheld = self._store.history().withheld
        return [
            ((pin.reply, scenario), pin.passed)
            for pin, scenario in fitting_pins(pins_of(self._job), self._scenarios)
            if pin.reply.key not in withheld and self._method.of(scenario.id).scorer.judge
        ]

    def _record_pins(self, archive: Archive) -> None:
        """A report is rebuilt from the record alone, so the pins that it counts are put there."""
        pins = [
            PinnedVerdict(*want.address, passed)
            for answer, passed in self._pins
            for want in wanted_probes(self._method, [answer], self._nothing)
        ]
        if pins != recorded_pins(self._store, self._store.runs(), self._plan):
            self._note(archive, PINS, pins)

    def _record_uses(self, archive: Archive, answers: list[Answer]) -> None:
        """Notes which findings each run used, so that a merge that brings others changes none."""
        self._known.catch_up()
        recorded = {run.id for run in self._store.runs()}
        if uses := self._known.new_uses(reply for reply, _ in answers if reply.run_id in recorded):
            self._note(archive, USES, uses)

    def _note(self, archive: Archive, name: str, value: object) -> None:
        run = Run(
            model=name,
            condition=name,
            purpose=Purpose.OBSERVER,
            plan=self._plan.hash,
            invocation=new_invocation(),
            notes={name: value},
        )
        archive.add(run, [closing_record(name, 0)])


def _with_stand_in_metadata(reply: Reply, scenario: Scenario) -> Reply:
    """Something at each path that a `transform` names, or no judge of it would be counted."""
    from benchlock.scorers.assertions.assertion import IN_METADATA, assertions_in, flattened

    own = flattened(assertions_in(scenario))
    paths = {each.transform.removeprefix(IN_METADATA) for each in own if each.transform}
    metadata: dict[str, Any] = {}
    for path in paths:
        inner = metadata
        for name in path.split("."):
            inner = inner.setdefault(name, {})
        inner["."] = path  # No path has this step, and it makes each value unlike the others.
    if not metadata:
        return reply
    trace = encode_trace(Transcript([Message.assistant(reply.text), METADATA.of(metadata)]))
    return reply._replace(trace=trace.decode())
