"""Stage 3: call models for what the record lacks. No other stage spends, or opens a sandbox."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

from benchlock.config.schema import Execution
from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.protocols import Environment
from benchlock.core.scenario import Scenario
from benchlock.core.tuning import on_one_core
from benchlock.core.wording import listed
from benchlock.ledger.archive import Archive
from benchlock.pipeline.calling.baselines import (
    missing_baselines,
    record_baselines,
    record_named_baselines,
)
from benchlock.pipeline.calling.batching import Batching
from benchlock.pipeline.calling.budget import (
    Consent,
    allowance_for,
    explained,
    worst_calls,
    worst_used_calls,
)
from benchlock.pipeline.calling.cut_offs import FirstReplies, advice
from benchlock.pipeline.calling.observing import Observing
from benchlock.pipeline.calling.overruns import with_overruns, with_overruns_of
from benchlock.pipeline.calling.progress import Meter, showing
from benchlock.pipeline.calling.reuse import Reuse
from benchlock.pipeline.job import Job, model_named
from benchlock.pipeline.local_models import local_models_ready
from benchlock.pipeline.parse import replies_in
from benchlock.pipeline.proposal import Proposal
from benchlock.pipeline.selection import Progress, Selection, Target
from benchlock.runner.admission import Admission, TrialQueue, pace_of
from benchlock.runner.batches import require_batchable
from benchlock.runner.calls import Outcome
from benchlock.runner.context import redactor
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.executors import Executor, ThreadExecutor, in_threads, on_the_side
from benchlock.runner.interrupts import Interruption, interruptible
from benchlock.runner.pacing import Pace
from benchlock.runner.trials import Assignment
from benchlock.solvers import solver_for
from benchlock.store.runs import Purpose
from benchlock.suites.suite import NoSandbox, Suite


def call(
    job: Job,
    selected: Proposal,
    archive: Archive,
    consent: Consent | None,
    parent: int | None = None,
    meanwhile: Callable[[], None] = lambda: None,
) -> Selection:
    """With no allowance granted, `consent` is asked. Without that either, nothing is called.

    `meanwhile` is done while the first calls are out, unless all are back at once.
    """
    selection = Selection(job, selected)
    selection.require_callable()
    if selection.targets and selected.plan.request.tool and not job.scope.is_draft:
        _require_frozen_tool(selection, selected.loaded(job))
    record_named_baselines(selection, archive)
    batching = Batching(selection, archive)
    batching.collect()
    reuse = Reuse(selection)
    unsent = {target: reuse.to_buy(target, batching.unsent(target)) for target in selection.targets}
    work = {target: left for target, left in unsent.items() if left.todo}
    awaited = batching.awaited()
    observing = Observing(selection, replies_in, reuse.judged)
    judging = observing.worst_case(work | awaited)
    _note_reuse(selection, reuse, observing)
    if not work:
        if missing_baselines(selection):  # They are code, and need no allowance.
            job.store.add_plan(selected.plan, selected.scenarios)
            _prepared_environment(selection, selected.loaded(job), archive, {})
        if not judging.calls:
            with (
                interruptible(parent) as interruption,
                observing.around(archive, None, interruption),
            ):
                reuse.record(archive, batching.unsent, interruption)
                models = {target.model for target in awaited}
                endpoints = endpoints_of(job, selected, models) if models else {}
                batching.run(endpoints, None, interruption)
                return selection
    if early := [target.label for target in work if selection.precedes_planned_run(target)]:
        note(
            f"warning: the planned run of {listed(early)} has not begun, and a repeat never "
            "becomes one; leave out --again to make it"
        )
    suite = selected.loaded(job)
    endpoints = endpoints_of(job, selected, {target.model for target in work | awaited})
    for target in work:
        # These refuse what cannot be sent, and an agent that is not installed.
        solver = solver_for(selection.plan, target.model, target.condition)
        solver.require_sendable(selection.scenarios.under(target.condition))
        require_batchable(target.label, solver, endpoints[target.model], selection.scenarios)
        solver.mounts()
    spenders = observing.judges | endpoints
    with allowance_for(archive.ledger, selection, work, spenders, consent, judging) as allowance:
        if allowance is None:
            require_recorded(selection, "no allowance is granted", was_asked=consent is not None)
            return selection
        cells = [(target.model, target.condition) for target in work]
        ready = local_models_ready(job, selected.plan, selected.scenarios, cells, spenders)
        # Agents' commands would inherit the one core.
        has_commands = "sandbox" in suite.uses or selected.plan.scoring.method.runs_answers
        placement = nullcontext() if has_commands else on_one_core()
        with (
            ready,
            placement,
            closing(_executor(job.config.execution, archive, allowance)) as executor,
        ):
            for endpoint in endpoints.values():
                (batching if endpoint.execution.batch else executor).preflight(endpoint)
            observing.preflight()
            job.store.add_plan(selected.plan, selected.scenarios)
            environment = (
                _prepared_environment(selection, suite, archive, endpoints) if work else NoSandbox()
            )
            with (
                interruptible(parent) as interruption,
                observing.around(archive, allowance, interruption),
            ):
                reuse.record(archive, batching.unsent, interruption)
                if not job.config.execution.batch:
                    admission = Admission(executor.balance)
                    _Session(
                        selection,
                        archive,
                        executor,
                        admission,
                        environment,
                        interruption,
                        batching,
                        reuse,
                    ).run(work, endpoints, meanwhile)
                batching.run(endpoints, allowance, interruption)
    return selection


def _note_reuse(selection: Selection, reuse: Reuse, observing: Observing) -> None:
    for target in selection.targets:
        for line in reuse.describe(target):
            note(f"{target.label}: {line}.")
    for line in observing.describe_reuse():
        note(f"Judging: {line}.")


def _require_frozen_tool(selection: Selection, suite: Suite) -> None:
    """A finished run is not made again, so its score could pass for that of today's tool."""
    try:
        change = suite.tool_change() if selection.job.store.is_bound() else None
    except BenchlockError as error:
        note(f"The tool under test could not be asked, so no task can be run: {error}")
        return
    if change:
        raise BenchlockError(
            f"{change}. Install that version, try this one with --draft, "
            "or start a successor with `benchlock fork NAME`"
        )


def require_recorded(selection: Selection, why: str, was_asked: bool = False) -> None:
    """Where it may not call, the stage uses the record, if that has something of each run."""
    if empty := [target for target in selection.targets if not selection.run_of(target)]:
        raise BenchlockError(
            f"nothing is recorded for {', '.join(target.label for target in empty)}, and {why}. "
            + _remedy(selection.job, empty, was_asked)
        )


def _remedy(job: Job, empty: Sequence[Target], was_asked: bool) -> str:
    """A command that left out the user's flags or overrides would spend the planned run."""
    subject = shlex.quote(job.config.suites[None]) if job.bare else f"experiment={job.config.name}"
    grant = f"set a cap with `benchlock grant {subject} --calls N`"
    if was_asked:
        return f"Add --yes to this `benchlock run`, or {grant}"
    models = ",".join(dict.fromkeys(target.model for target in empty))
    overridden = any(target.purpose is Purpose.OVERRIDE for target in empty)
    return (
        f"Type `benchlock run {subject} --models {models} --yes`"
        f"{' with the same overrides' * overridden}, or {grant} "
        "and use `benchlock run` or `dvc exp run`"
    )


def endpoints_of(job: Job, selected: Proposal, names: set[str]) -> dict[str, Endpoint]:
    suite, root = selected.loaded(job), job.project.root
    models = job.selected_models(suite.models, list(suite.method.baselines))
    execution = job.config.execution
    if suite.concurrency and execution.concurrency is None:
        execution = execution.model_copy(update={"concurrency": suite.concurrency})

    def used(name: str) -> Endpoint:
        found = Endpoint.of(name, job.used(name), execution, root)
        filed = written = job.used(name, job.written)
        with suppress(BenchlockError):  # The experiment alone may describe it.
            filed = model_named(job.project, name)
        return replace(found, used_as=name, earlier_names=(filed.name, written.name))

    def endpoint(name: str) -> Endpoint:
        uses = {each: used(each) for each in selected.plan.request.models[name].uses}
        return replace(Endpoint.of(name, models[name], execution, root), uses=uses)

    found = map(endpoint, sorted(names))
    priced = (each.at_batch_price() if execution.batch else each for each in found)
    return {each.model: with_overruns(job.project, each) for each in priced}


def _executor(execution: Execution, archive: Archive, allowance: str) -> Executor:
    if not (address := execution.dask) or execution.batch:
        return ThreadExecutor(archive.ledger, allowance)
    try:
        from benchlock.runner.cluster import DaskExecutor
    except ModuleNotFoundError:
        raise BenchlockError("execution.dask needs Benchlock's `dask` extra") from None
    return DaskExecutor(address, archive.ledger, allowance)


def _secret_variables(job: Job, endpoints: Mapping[str, Endpoint]) -> list[str]:
    every = (one for each in endpoints.values() for one in each.with_used)
    keys = (name for endpoint in every for name in endpoint.config.secret_variables)
    return [*job.config.sandbox.pass_env, *keys]


def _prepared_environment(
    selection: Selection, suite: Suite, archive: Archive, endpoints: Mapping[str, Endpoint]
) -> Environment:
    environment = suite.environment()
    environment.preflight(selection.scenarios)
    record_baselines(
        selection,
        archive,
        environment,
        redactor(environment, _secret_variables(selection.job, endpoints)),
    )
    return environment


@dataclass(frozen=True)
class _Session:
    selection: Selection
    archive: Archive
    executor: Executor
    admission: Admission
    environment: Environment
    interruption: Interruption
    batching: Batching
    reuse: Reuse

    def run(
        self,
        work: Mapping[Target, Progress],
        endpoints: Mapping[str, Endpoint],
        meanwhile: Callable[[], None],
    ) -> None:
        """Each served model has a thread, so that none holds up another. Local ones take turns."""
        meters = {
            target: Meter(target.label, len(left.todo), endpoints[target.model].has_worst_case)
            for target, left in work.items()
        }
        for target, left in work.items():
            if left.run:
                meters[target].add_recorded(self.selection.job.store, left.run)
        paces = {name: pace_of(each, self.interruption) for name, each in endpoints.items()}
        used = {name: one for each in endpoints.values() for name, one in each.uses.items()}
        shared = {name: pace_of(each, self.interruption) for name, each in used.items()} | paces
        for pace in paces.values():
            pace.shared = shared
        secrets = _secret_variables(self.selection.job, endpoints)

        def run_models(*names: str) -> None:
            for name, target in product(names, work):
                if target.model == name and paces[name].is_open():
                    self._run(target, endpoints[name], paces[name], meters[target], secrets)

        local = [name for name, each in endpoints.items() if each.config.is_local]
        turns = [[name] for name in endpoints if name not in local] + [local] * bool(local)

        with showing(list(meters.values())) if meters else nullcontext(), on_the_side(meanwhile):
            in_threads([partial(run_models, *names) for names in turns])
        for name, pace in paces.items():
            if pace.stop_reason:
                ledger, experiment = self.archive.ledger, self.selection.plan.experiment
                why = explained(pace.stop_reason, self.executor.balance, ledger, experiment)
                note(f"{name} stopped: {why}")

    def _run(
        self, target: Target, endpoint: Endpoint, pace: Pace, meter: Meter, secrets: list[str]
    ) -> None:
        selection, slot = self.selection, self.selection.slot(target)
        say_once = cache(lambda: note(f"Waiting for another process that runs {target.label}."))
        with self.archive.holding(slot, lambda: say_once() or pace.is_open()) as held:
            # Whoever held the run before may have done some of it.
            if not held or not (progress := self.batching.unsent(target)).todo:
                return
            engine = self.environment.engine
            notes = {**endpoint.config.notes, **({"sandbox": engine} if engine else {})}
            run = progress.run or selection.new_run(target, notes)
            if engine and run.notes.get("sandbox") != engine:
                pace.stop(f"its run must go on with sandbox.engine={run.notes.get('sandbox')}")
                return
            self.archive.open(slot, run)
            # Whoever held the run before may have met an overrun.
            endpoint = with_overruns_of(selection.job.store, run, endpoint)
            pace.overran(endpoint.overrun)
            # Its own plan, since an amendment must not change how a begun run's replies are read.
            plan = selection.job.store.plan(run.plan)
            assignment = Assignment(
                run,
                plan,
                endpoint,
                self.environment,
                secrets,
                progress.has_answers,
                progress.served_as,
                progress.has_later_turns,
                self.reuse.begun(target, progress).get,
                used_served_as=progress.used_served_as,
                has_only_copies=progress.has_only_copies,
            )
            first = self.reuse.first_replies(target, progress)
            queue = self._queue(target, progress, endpoint, pace, meter, first)
            self.executor.execute(assignment, queue)
        if first.are_all_cut_off:
            pace.stop(advice(selection.plan, selection.scenarios, target))
        elif first.held_back:  # A trial that was still running has answered after all.
            self._run(target, endpoint, pace, meter, secrets)

    def _queue(
        self,
        target: Target,
        progress: Progress,
        endpoint: Endpoint,
        pace: Pace,
        meter: Meter,
        first: FirstReplies,
    ) -> TrialQueue:
        warned, trials = dict[str | None, Outcome](), self.selection.trials(progress)

        subject = self.selection.subject(target.model)

        def report(outcome: Outcome) -> None:
            if pace.is_open() and (change := subject.change_meanwhile()):
                # A reason to stop may reach the record, which names none of its files.
                note(f"{target.model}: {change} during its run.")
                pace.stop(
                    "a file changed, which makes it another application. If it writes "
                    "that file itself, leave the file out with `depends`"
                )
            meter.add(outcome)
            trials.note(outcome.status)
            first.note(outcome)
            for used, overrun in outcome.overruns.items():
                if warned.setdefault(used, outcome) is outcome:  # True in one thread alone.
                    note(
                        f"warning: a call to {used or target.model} cost more than was reserved "
                        f"for it: {overrun.cause}. Its calls now reserve as much more, "
                        "and fewer go at once near a dollar cap."
                    )

        worst = worst_calls(self.selection, target, endpoint)
        solver = solver_for(self.selection.plan, target.model, target.condition)

        def most(scenario: Scenario) -> int:
            return solver.max_calls(scenario) + len(worst_used_calls(solver, endpoint, scenario))

        watched, reused = first.let_through(trials), self.reuse.calls(target)
        return TrialQueue(self.admission, endpoint, pace, watched, most, worst, report, reused)
