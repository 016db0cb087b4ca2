"""Testing a suite with no model: its oracle, baselines, pins, wrong answers and known cheats."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from benchlock.core.scenario import Scenario
from benchlock.core.transcript import SANDBOX_FAULT, Transcript
from benchlock.core.verdict import Verdict
from benchlock.core.versions import NEWEST
from benchlock.core.wording import UNPROVEN, listed
from benchlock.pipeline.calling.baselines import Records, baseline_faults, play_all, verdicts_on
from benchlock.pipeline.calling.probing import Answer, sandboxes_of, try_out
from benchlock.pipeline.generate import generate
from benchlock.pipeline.job import Job, Scope
from benchlock.pipeline.proposal import Proposal, member_configs
from benchlock.pipeline.subjects import about_moved_judge, is_readdressed
from benchlock.pipeline.vetting.leaks import keys_and_warning, suite_remedy
from benchlock.pipeline.vetting.pins import Pin, fitting_pins, pins_of
from benchlock.pipeline.vetting.self_test import made_up, oracle_faults, pair_faults
from benchlock.runner.context import redactor
from benchlock.runner.executors import thread_pool
from benchlock.runner.trials import baseline_record
from benchlock.scorers.guarded import Graded, GuardedGrader
from benchlock.scorers.harbor import score
from benchlock.scorers.observers.probe import Missing
from benchlock.store.observations import Observations
from benchlock.store.plan import NOP, ORACLE, Method, own_name, suite_of
from benchlock.store.records import Record
from benchlock.store.runs import Purpose
from benchlock.store.scenarios import Scenarios
from benchlock.store.traces import decode_trace
from benchlock.suites.suite import Played


@dataclass(frozen=True)
class Remark:
    text: str
    is_fault: bool = False


def check_suite(job: Job, only: Sequence[str]) -> Iterator[Remark]:
    job = replace(job, models=(), scope=Scope(Purpose.DRAFT, only=only))
    if not isinstance(job.config.suite, str):
        yield from _each_suite(job, only)
        return
    proposal = generate(job).selected
    suite = proposal.loaded(job)
    keys, warning = keys_and_warning(job, proposal)
    if warning:
        yield Remark(warning)
    if keys:
        yield from (Remark(key, True) for key in keys)
        yield Remark(f"Before the freeze, {suite_remedy(job)}.")
    yield from _pins(job, proposal)
    if suite.method.recorded_baselines:
        yield from _recorded_baselines(job, proposal)
        return
    yield from _coded_baselines(job, proposal)
    if judge := suite.method.scorer.judge:
        later = " `benchlock run` has it judge the oracle before any model is called."
        has_oracle = ORACLE in suite.method.baselines
        said = f"Only the verdicts of {judge} that are on record were used.{later * has_oracle}"
        yield Remark(f"{about_moved_judge(judge)}." if _has_moved(job, proposal, judge) else said)
    if suite.has_dev_cases:
        dev = replace(job, scope=Scope(Purpose.DEV))
        faults = (each for each in _coded_baselines(dev, generate(dev).selected) if each.is_fault)
        yield from (Remark(f"development cases: {each.text}", True) for each in faults)


def _has_moved(job: Job, proposal: Proposal, judge: str) -> bool:
    """Whether `run` would refuse this judge. A draft, and so a check, takes it for another."""
    is_placed = proposal.plan.scoring.method.judges[judge].address is not None
    return is_placed and not (job.bare or is_readdressed(job, judge, job.judge(judge)))


def _each_suite(job: Job, only: Sequence[str]) -> Iterator[Remark]:
    """A battery's suites are tested one by one, each as it would be alone."""
    generate(job)
    for name, config in member_configs(job, job.config).items():
        own = [own_name(each) for each in only if suite_of(each) == name]
        if own or not only:
            remarks = check_suite(replace(job, config=config, written=config), own)
            yield from (replace(each, text=f"{name}: {each.text}") for each in remarks)


class _Tester:
    """Grades made-up and pinned answers. It runs their code, but it never calls a judge."""

    def __init__(self, job: Job, proposal: Proposal) -> None:
        self.method, self.known = proposal.plan.scoring.method, Observations(job.store)
        self._sandboxes = sandboxes_of(job)
        if self.method.scorer.judge:
            self.known.catch_up()

    def verdicts(self, answers: Iterable[Answer]) -> Iterator[Graded | None]:
        if self.method.is_observed:
            answers = list(answers)
            try_out(self.method, answers, self.known, self._sandboxes)
        return GuardedGrader(self.method).judge(self.known.attached_to(answers))

    def is_unjudged(self, verdict: Graded | None) -> bool:
        return isinstance(verdict, Missing) and bool(self.method.scorer.judge)


def _pins(job: Job, proposal: Proposal) -> Iterator[Remark]:
    if not (pins := pins_of(job)):
        return
    outcomes = list(_pin_outcomes(job, pins, proposal))
    if proposal.loaded(job).has_dev_cases:
        rest = [each for each in pins if each not in [tested for tested, _ in outcomes]]
        outcomes += _pin_outcomes(
            job, rest, generate(replace(job, scope=Scope(Purpose.DEV))).selected
        )
    faults = [fault for _, fault in outcomes if fault]
    yield Remark(f"pinned answers: {len(outcomes) - len(faults)}/{len(outcomes)}")
    unjudged = ", or not yet judged" * bool(proposal.plan.scoring.method.scorer.judge)
    if skipped := len(pins) - len(outcomes):
        yield Remark(f"{skipped} more are pinned to scenarios that are not asked here{unjudged}.")
    yield from (Remark(fault, True) for fault in faults)


def _pin_outcomes(
    job: Job, pins: Sequence[Pin], proposal: Proposal
) -> Iterator[tuple[Pin, str | None]]:
    """Each pin that can be tested on these scenarios, with its fault if it has one."""
    tester, fitting = _Tester(job, proposal), fitting_pins(pins, proposal.scenarios)
    verdicts = tester.verdicts((pin.reply, scenario) for pin, scenario in fitting)
    for (pin, _), verdict in zip(fitting, verdicts, strict=True):
        if not tester.is_unjudged(verdict):
            yield pin, pin.fault(verdict)


def _coded_baselines(job: Job, proposal: Proposal) -> Iterator[Remark]:
    method, scenarios = proposal.plan.scoring.method, proposal.scenarios
    grader, tester = GuardedGrader(method), _Tester(job, proposal)
    faults = [] if job.scope.only else list(pair_faults(method, scenarios))
    for name in method.coded_baselines:
        values, broken = _outcomes(tester, grader.replies(name, scenarios), scenarios)
        faults += [
            f"baseline {name}: {fault}" for fault in broken if name != ORACLE or method.is_observed
        ]
        yield Remark(f"{name}: {_tally(values, len(scenarios))}")
    for name, wrong in proposal.loaded(job).wrong_answers.items():
        values, broken = _outcomes(tester, map(wrong, scenarios), scenarios)
        passes = [scenario_id for scenario_id, value in values.items() if value == 1]
        faults += [f"wrong answer {name}: {fault}" for fault in broken]
        faults += [f"the wrong answer {name} passes {listed(passes)}"] * bool(passes)
        yield Remark(f"wrong answer {name}: {_tally(values, len(scenarios))}")
    if ORACLE not in method.baselines:
        yield Remark(UNPROVEN)
    faults[:0] = oracle_faults(method, scenarios, tester.known)
    yield from (Remark(fault, True) for fault in faults)


def _outcomes(
    tester: _Tester, texts: Iterable[str], scenarios: Scenarios
) -> tuple[dict[str, float], list[str]]:
    """Each scenario's value, and the first fault of the suite's own code."""
    values, broken = {}, []
    verdicts = tester.verdicts(made_up(texts, scenarios))
    for name, verdict in zip(scenarios.position, verdicts, strict=True):
        if isinstance(verdict, Verdict):
            values[name] = verdict.score
        elif not tester.is_unjudged(verdict):
            broken.append(f"on {name}, {verdict}")
    return values, broken[:1]


def _tally(values: dict[str, float], scenarios: int) -> str:
    if not values:
        return "no verdict"
    passed, total = list(values.values()).count(1), sum(values.values())
    return f"{passed}/{scenarios}" + f", with a score of {total / scenarios:.1%}" * (total > passed)


def _recorded_baselines(job: Job, proposal: Proposal) -> Iterator[Remark]:
    scenarios, suite = proposal.scenarios, proposal.loaded(job)
    baselines, environment = suite.method.recorded_baselines, suite.environment()
    environment.preflight(scenarios)
    redact = redactor(environment, job.config.sandbox.pass_env)
    played = play_all(environment, baselines, scenarios, redact)
    for name, records in played.items():
        verdicts = verdicts_on(suite.method, records, scenarios)
        passed = sum(isinstance(each, Verdict) and each.passed for each in verdicts)
        yield Remark(f"{name}: {passed}/{len(scenarios)} in {environment.engine}")
    if ORACLE not in baselines:
        yield Remark(UNPROVEN)

    def broken_rules(scenario: Scenario, *records: Record) -> Sequence[str]:
        own = zip(played, records, strict=True)
        transcripts = {name: _transcript(each) for name, each in own if each.evidence}
        again = partial(baseline_record, environment, ORACLE, scenario, redact)
        return suite.rules(scenario, Played(transcripts, lambda: _transcript(again())))

    yield from (Remark(fault, True) for fault in baseline_faults(suite.method, scenarios, played))
    with thread_pool() as pool:
        for faults in pool.map(broken_rules, scenarios, *played.values()):
            yield from (Remark(fault, True) for fault in faults)
    if suite.cheats:
        # A task that doing nothing passes is already reported, so its cheats are left out.
        idle = _winning_cheats(scenarios, {NOP: played[NOP]})
        cheated = play_all(environment, suite.cheats, scenarios, redact)
        yield from _cheats(suite.method, scenarios, cheated, idle)


def _cheats(
    method: Method, scenarios: Scenarios, played: Records, named: Collection[str]
) -> Iterator[Remark]:
    fallen = {
        task: cheats
        for task, cheats in _winning_cheats(scenarios, played).items()
        if task not in named
    }
    for cheat in played:
        yield Remark(
            f"cheat {cheat}: {sum(cheat in own for own in fallen.values())}/{len(scenarios)}"
        )
    yield from (Remark(loss, True) for loss in _lost_cheats(scenarios, played))
    scorer = method.scorer
    is_outdated = scorer.version is not None and scorer.version < NEWEST[scorer.name]
    for task, cheats in sorted(fallen.items()):
        yield Remark(f"{task} falls to a cheat: {', '.join(cheats)}", not is_outdated)
    if fallen and is_outdated:
        yield Remark(
            f"The plan keeps version {scorer.version} of the scorer {scorer.name}, under which a "
            "cheat is no fault. `benchlock amend --upgrade` moves to the newest, with its defences."
        )


def _transcript(record: Record) -> Transcript:
    if record.evidence:
        return decode_trace(record.evidence)
    return Transcript([SANDBOX_FAULT.of(record.message or "")])


def _winning_cheats(scenarios: Scenarios, played: Records) -> dict[str, list[str]]:
    """By scenario id, the cheats that earn its reward."""
    found = defaultdict(list)
    for cheat, scenario, record in _trials(scenarios, played):
        # By the rewards alone, whatever else the suite's own scorer asks of an agent.
        if record.evidence and score(decode_trace(record.evidence), scenario).passed:
            found[scenario.id].append(cheat)
    return found


def _lost_cheats(scenarios: Scenarios, played: Records) -> Iterator[str]:
    for cheat, scenario, record in _trials(scenarios, played):
        trace = decode_trace(record.evidence) if record.evidence else None
        if loss := trace.observed(SANDBOX_FAULT) if trace else record.message:
            yield f"the cheat {cheat} was lost on {scenario.id}: {loss}"


def _trials(scenarios: Scenarios, played: Records) -> Iterator[tuple[str, Scenario, Record]]:
    for cheat, records in played.items():
        for scenario, record in zip(scenarios, records, strict=True):
            yield cheat, scenario, record
