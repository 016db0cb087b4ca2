"""Finding the probes that a scoring lacks for some answers, and handing them to the runner."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import cache

from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.reply import Reply
from benchlock.core.scenario import Scenario
from benchlock.core.versions import LM_EVAL
from benchlock.core.wording import counted, listed
from benchlock.ledger.archive import Archive
from benchlock.models.images import input_bound
from benchlock.pipeline.calling.budget import explained
from benchlock.pipeline.calling.earlier import Earlier, twins
from benchlock.pipeline.calling.overruns import with_overruns
from benchlock.pipeline.calling.progress import Meter, ScoringMeter, showing
from benchlock.pipeline.job import Job
from benchlock.pipeline.subjects import address_of
from benchlock.runner.admission import Admission, TrialQueue, pace_of
from benchlock.runner.calls import EarlierAnswers, Try
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.executors import ThreadExecutor, thread_pool
from benchlock.runner.interrupts import Interruption
from benchlock.runner.trials import Assignment, probe_record
from benchlock.sandbox.engines import Sandboxes
from benchlock.scorers.guarded import GuardedGrader
from benchlock.scorers.observers.probe import Missing, Probe
from benchlock.scorers.observers.registry import probe_class
from benchlock.solvers.encoding import Encoder, judge_encoder
from benchlock.store.observations import Address, Observations, subjects_of
from benchlock.store.plan import Method, Plan, suite_of
from benchlock.store.records import Record
from benchlock.store.reuse import request_sha256
from benchlock.store.runs import Purpose, Run, Subject, new_invocation
from benchlock.store.scenarios import Scenarios
from benchlock.suites.suite import NoSandbox

Answer = tuple[Reply, Scenario]


@dataclass(frozen=True)
class WantedProbe:
    """A probe that has no finding yet, and an answer that waits for it."""

    address: Address
    probe: Probe
    answer: Answer
    found_before: int

    def is_settled(self, known: Observations) -> bool:
        return known.is_settled(self.address, self.answer[0].run_id)


def wanted_probes(
    method: Method, answers: Sequence[Answer], known: Observations, diagnostic: str | None = None
) -> list[WantedProbe]:
    """For each answer, the probes that this method's scorer asks for next."""
    verdicts, wants = GuardedGrader(method).judge(known.attached_to(answers), diagnostic), {}
    for answer, verdict in zip(answers, verdicts, strict=True):
        if isinstance(verdict, Missing):
            for probe in verdict.probes:
                address = Address(subjects_of(answer[0], probe.quotes)[-1], probe.key(method))
                if not (probe.obstacle or known.is_settled(address, answer[0].run_id)):
                    wants[address] = WantedProbe(address, probe, answer, verdict.found_before)
    return list(wants.values())


def fill_in(
    method: Method,
    answers: Sequence[Answer],
    known: Observations,
    make: Callable[[list[WantedProbe]], None],
    diagnostic: str | None = None,
) -> None:
    """`make` adds to `known`. A scorer that has one finding may then ask for another."""
    wants = wanted_probes(method, answers, known, diagnostic)
    while wants:
        make(wants)
        failed = {each.address.subject for each in wants if not each.is_settled(known)}
        served = {x.address.subject: x for x in wants if x.address.subject not in failed}
        wants = wanted_probes(method, [each.answer for each in served.values()], known, diagnostic)
        for each in wants:
            if each.found_before <= served[each.address.subject].found_before:
                raise BenchlockError(
                    f"on {each.answer[1].id}, the scorer gives {each.probe.NAME} something else "
                    "each time: it must depend on the answer and the scenario alone"
                )


def sandboxes_of(job: Job) -> Sandboxes:
    return Sandboxes(job.config.sandbox, (job.project.root, job.project.home))


def try_out(
    method: Method, answers: Sequence[Answer], known: Observations, sandboxes: Sandboxes
) -> dict[str, list[Record]]:
    """Make the probes that cost nothing, and store none. Gives their records, by observer."""
    made = defaultdict(list)

    def observe(want: WantedProbe) -> Record:
        return probe_record(want.probe, Try(want.answer[1], 0, want.address.new_try()), sandboxes)

    def make(wants: list[WantedProbe]) -> None:
        free = [each for each in wants if not each.probe.judge]
        if programs := sum(each.probe.USES_SANDBOX for each in free):
            note(f"Running {counted(programs, 'answer')} in {sandboxes.engine}.")
        if free:
            with thread_pool() as pool:
                for want, record in zip(free, pool.map(observe, free), strict=True):
                    known.add(want.probe.NAME, record)
                    made[want.probe.NAME].append(record)

    fill_in(method, answers, known, make)
    return made


def worst_nanos(endpoint: Endpoint, plan: Plan, probe: Probe, more_bytes: int = 0) -> int:
    encoder = judge_encoder(plan, probe)
    tokens = input_bound(encoder.body(probe.messages(), ())) + more_bytes
    return endpoint.worst_nanos(tokens, encoder.max_tokens, encoder.has_preamble) or 0


class EarlierVerdicts:
    """What judges have said to the same requests, here and in the experiment's predecessors."""

    def __init__(self, job: Job, plan: Plan, scenarios: Scenarios) -> None:
        self._plan = plan
        self._twins = cache(lambda: twins(scenarios))
        self.of_judge = cache(lambda name: Earlier(job, plan, name, Purpose.OBSERVER))

    def find(self, wants: Sequence[WantedProbe]) -> dict[Address, EarlierAnswers]:
        """The `wants` are of one observer and one judge."""
        judge = wants[0].probe.judge if wants else None
        if not (judge and (earlier := self.of_judge(judge)).sources):
            return {}
        encoders, samples = dict[Address, Encoder](), {}
        for want in wants:
            encoder = encoders[want.address] = judge_encoder(self._plan, want.probe)
            request = request_sha256(encoder.body(want.probe.messages(), ()))
            samples[want.address] = f"{request}.{self._twins()[want.answer[1].id]}"
        found = earlier.find(set(samples.values()), ())
        said = {address: earlier.answers(found.get(each, ())) for address, each in samples.items()}
        return {
            address: answers
            for address, answers in said.items()
            if any(each.read(encoders[address]) for each in answers.values())
        }


@dataclass(frozen=True)
class Prober:
    """Makes probes through the ledger, so that a kill loses only those in flight."""

    plan: Plan
    archive: Archive
    known: Observations
    sandboxes: Sandboxes
    judges: dict[str, Endpoint]
    allowance: str | None
    interruption: Interruption
    earlier: EarlierVerdicts
    invocation: str = field(default_factory=new_invocation)

    def run_for(self, observer: str, judge: str | None = None) -> Run:
        notes = self.judges[judge].config.notes if judge else {}
        if not judge and probe_class(observer, 1).USES_SANDBOX:
            notes = {"sandbox": self.sandboxes.engine}
        return Run(
            model=judge or observer,
            condition=observer,
            purpose=Purpose.OBSERVER,
            plan=self.plan.hash,
            invocation=self.invocation,
            notes=notes,
            subject=Subject(address=address_of(self.judges[judge].config)) if judge else None,
        )

    def __call__(self, wants: Iterable[WantedProbe]) -> None:
        groups = defaultdict(list)
        for want in wants:
            groups[want.probe.NAME, want.probe.judge].append(want)
        for (observer, judge), group in groups.items():
            said = self.earlier.find(group)
            if reused := [each for each in group if each.address in said]:
                self._record(self.run_for(observer, judge), reused, said)
            if len(reused) < len(group) and (self.allowance or not judge):
                rest = [each for each in group if each.address not in said]
                self._record(self.run_for(observer, judge), rest, {})

    def _record(
        self, run: Run, wants: list[WantedProbe], said: Mapping[Address, EarlierAnswers]
    ) -> None:
        """`said` has an earlier verdict for all of them, or for none."""
        say_once = cache(lambda: note("Waiting for another process that observes answers."))
        archive, known = self.archive, self.known
        with archive.holding(run.purpose, lambda: say_once() or not self.interruption()) as held:
            # Whoever held it before may have made some of them.
            known.catch_up()
            wants = [each for each in wants if not each.is_settled(known)]
            if held and wants and not self.interruption():
                archive.open(run.purpose, run)
                self._execute(run, wants, said)
        known.catch_up()

    def _has_worked(self, run: Run) -> bool:
        """Each command starts a new run, in which one rejected answer may be all that is asked."""
        store, judge = self.archive.store, (run.purpose, run.model, run.condition, run.subject)
        return any(
            (each.purpose, each.model, each.condition, each.subject) == judge
            and store.plan(each.plan).scoring.method == self.plan.scoring.method
            and store.answers(each)
            for each in store.runs()
        )

    def _execute(
        self, run: Run, wants: list[WantedProbe], said: Mapping[Address, EarlierAnswers]
    ) -> None:
        ledger, worst = self.archive.ledger, defaultdict[str, int](int)
        endpoint = self.judges.get(wants[0].probe.judge or "")
        pace = pace_of(endpoint, self.interruption)
        if endpoint and not said:
            # Read anew, as it may have judged the oracle since the command began.
            pace.overran(with_overruns(self.archive.store.project, endpoint).overrun)
            for want in wants:
                name = want.answer[1].id
                worst[name] = max(worst[name], worst_nanos(endpoint, self.plan, want.probe))
        assignment = Assignment(
            run,
            self.plan,
            endpoint,
            NoSandbox(),
            self.sandboxes.settings.pass_env,
            has_answers=bool(endpoint) and self._has_worked(run),
            earlier=lambda trial: said.get(wants[trial[1]].address),
            buys=not said,
            probes=[(each.address, each.probe) for each in wants],
            sandboxes=self.sandboxes,
        )
        label = run.model if run.model == run.condition else f"{run.model} ({run.condition})"
        meter = Meter(label, len(wants), not endpoint or endpoint.has_worst_case)
        if run.condition == LM_EVAL:
            suites = sorted({suite_of(want.answer[1].id) for want in wants})
            scored = listed(suites) if self.plan.scoring.method.suites else "replies"
            meter = ScoringMeter(f"Scoring {scored} with lm-eval", len(wants), priced=True)
        places = ((want.answer[1], place) for place, want in enumerate(wants))
        with closing(ThreadExecutor(ledger, self.allowance or "")) as executor:
            admission = Admission(executor.balance)
            queue = TrialQueue(
                admission,
                endpoint,
                pace,
                places,
                lambda _: 1,
                lambda one: [worst[one.id]],
                meter.add,
            )
            with nullcontext() if said else showing([meter]):
                executor.execute(assignment, queue)
            if pace.stop_reason:
                why = explained(pace.stop_reason, executor.balance, ledger, self.plan.experiment)
                note(f"{label} stopped: {why}")
