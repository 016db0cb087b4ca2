"""Which runs a job means: the planned ones, ones to resume, or new unplanned ones."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from benchlock.config import compose
from benchlock.core.errors import BenchlockError
from benchlock.core.wording import counted, listed
from benchlock.ledger.archive import Archive
from benchlock.pipeline.job import Job
from benchlock.pipeline.proposal import Proposal
from benchlock.pipeline.subjects import PresentSubject, about_moved_judge, has_judged_elsewhere
from benchlock.runner.ordering import TrialOrder
from benchlock.runner.served import served_names
from benchlock.store.drift import drift
from benchlock.store.history import History
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Plan
from benchlock.store.records import ANSWERED, BODIES, LOST, SAID
from benchlock.store.reuse import model_of
from benchlock.store.runs import OTHER_ADDRESS, Purpose, Run, new_invocation, slot
from benchlock.store.snapshot import prevailing
from benchlock.store.stamps import Stamp, segments_state

# Each command with one of these starts new runs. The others are found again and continued.
_FRESH = (Purpose.AGAIN, Purpose.DRAFT, Purpose.DEV)


@dataclass(frozen=True)
class Target:
    model: str
    condition: str
    purpose: Purpose

    @property
    def label(self) -> str:
        return f"{self.model} ({self.condition})"


@dataclass(frozen=True)
class Progress:
    run: Run | None
    todo: list[tuple[str, int]]
    """The trials that are pending or lost."""
    lost: int = 0
    failed: Set[tuple[str, int]] = frozenset()
    """The trials that have met a fault, whether or not it lost them."""
    has_answers: bool = False
    condition: str | None = None
    served_as: Set[str] = frozenset()
    """The names that its replies have given the model."""
    used_served_as: Mapping[str, Set[str]] = field(default_factory=dict)
    """The same for each model that it uses."""
    has_later_turns: bool = False
    """A call that was not its trial's first has been answered."""
    has_only_copies: bool = False
    """All its answers are reused, so none shows what the server takes now."""
    reused: Mapping[tuple[str, int], int] = field(default_factory=dict)
    """By trial, how many of its first calls have an earlier answer."""

    @property
    def pending(self) -> int:
        return len(self.todo) - self.lost


class Selection:
    def __init__(self, job: Job, selected: Proposal, history: History | None = None) -> None:
        """A dry run freezes nothing, so it gives the `history` that a real one would have."""
        self.job = job
        self.plan = selected.plan
        self.scenarios = selected.scenarios
        self._selected = selected
        self._store = job.store
        self._history = history or job.store.history()
        self._subjects: dict[str, PresentSubject] = {}
        self.targets = [Target(*cell, self._purpose(*cell)) for cell in self.plan.cells]

    def _purpose(self, model: str, condition: str) -> Purpose:
        if self.job.scope.purpose:
            return self.job.scope.purpose
        head = self._history.head
        is_planned = (
            head is not None
            and self._history.plans_cell(self.plan, model, condition)
            and head.request.models[model] == self.plan.request.models[model]
            and not self.subject(model).seen.readdressed
            # Other files are surely another application. Another address leaves it in doubt.
            and self.change_since_plan(model, condition) in (None, OTHER_ADDRESS)
        )
        return Purpose.PLANNED if is_planned else Purpose.OVERRIDE

    def subject(self, model: str) -> PresentSubject:
        if model not in self._subjects:
            self._subjects[model] = PresentSubject(self.job, model, self._selected)
        return self._subjects[model]

    def change_since_plan(self, model: str, condition: str) -> str | None:
        """What sets the model apart from the one that has answered in the plan, if anything."""
        planned = [run for run in self._runs_before if run.model == model and self._is_planned(run)]
        if not any(map(self._change_since, planned)):
            return None
        answered = list(filter(self._store.answers, planned))
        own = [run for run in answered if run.condition == condition]
        standing = prevailing(self._store, own)[-1:] or answered[:1]
        return self._change_since(standing[0]) if standing else None

    @cached_property
    def _runs_before(self) -> list[Run]:
        """Listed once, before any call. `matching` also sees the runs that have begun since."""
        return self._store.runs()

    def require_callable(self) -> None:
        """A planned run is neither continued nor shown for what may be another model."""
        for name, judge in self.plan.scoring.method.judges.items():
            if has_judged_elsewhere(self.job, name, judge):
                raise BenchlockError(about_moved_judge(name))
        for target in self.targets:
            cell = target.model, target.condition
            if target.purpose is not Purpose.PLANNED:
                if not (self.job.scope.is_draft or self.run_of(target)):
                    _refuse_outgrown_limits(self.job, self.plan, *cell)
            elif self.change_since_plan(*cell):
                if self.job.model(target.model).is_service:
                    raise BenchlockError(
                        f"{target.model} has answered its planned run at another address. Put "
                        f"that back, and give the new one as models.{target.model}.url=URL"
                    )
                who = " or ".join([target.model, *self.plan.request.models[target.model].uses])
                raise BenchlockError(
                    f"{who} has answered its planned run at another address, so this may "
                    "be another model. If it is the same, give it a `revision` and record that "
                    "with `benchlock amend --reason TEXT`. If not, put the address back and add "
                    "the new one under another name, or try it with --again REASON"
                )

    def _is_planned(self, run: Run) -> bool:
        return run.purpose is Purpose.PLANNED and self._history.plans_cell(
            self._store.plan(run.plan), run.model, run.condition
        )

    def _change_since(self, run: Run) -> str | None:
        return self.subject(run.model).change_since(run, self._store.plan(run.plan))

    @property
    def is_whole_plan(self) -> bool:
        cells = self._history.head.cells if self._history.head else []
        return self.targets == [Target(*cell, Purpose.PLANNED) for cell in cells]

    def precedes_planned_run(self, target: Target) -> bool:
        """Whether it is a repeat of a planned run that has yet to begin."""
        return (
            target.purpose is Purpose.AGAIN
            and self._history.plans_cell(self.plan, target.model, target.condition)
            and not self.matching(Target(target.model, target.condition, Purpose.PLANNED))
        )

    def slot(self, target: Target) -> str:
        return slot(target.purpose, target.model, target.condition, self.plan)

    def matching(self, target: Target, among: list[Run] | None = None) -> list[Run]:
        """Runs of the same subject that were sent the same and are scored alike, oldest first."""
        setup = self.plan.setup(target.model, target.condition)
        scoring = self._history.scoring_plan_of(self.plan).scoring_hash
        return [
            run
            for run in (self._store.runs() if among is None else among)
            if (run.model, run.condition, run.purpose)
            == (target.model, target.condition, target.purpose)
            and (plan := self._store.plan(run.plan)).setup(run.model, run.condition) == setup
            and self._history.scoring_plan_of(plan).scoring_hash == scoring
            and (run.purpose is Purpose.BASELINE or self._is_of_subject(run, plan))
        ]

    def _is_of_subject(self, run: Run, plan: Plan) -> bool:
        now, then = (each.request.models[run.model] for each in (self.plan, plan))
        if run.purpose is not Purpose.PLANNED:
            return now == then and not self._change_since(run)
        if not now.describes(then):
            return False
        # One whose calls all failed, as at a mistyped address, has tested nothing and gives way.
        return not (
            self._change_since(run)
            and self._store.segment_names(run)
            and not self._store.answers(run)
        )

    @cached_property
    def invocation(self) -> str:
        """The id that one command's drafts or repeats share: the last, if its work is undone."""
        latest, unfinished = self._latest_fresh, self._unfinished
        last = max(latest.values(), key=lambda run: run.invocation, default=None)
        if last is None or last.id in self._store.published():
            return new_invocation()
        joined = {target for target, run in latest.items() if run.invocation == last.invocation}
        absent = {
            (target.model, target.condition)
            for target in self.targets
            if target.purpose in _FRESH and target not in joined
        }
        since = (run for run in self._runs_before if run.invocation >= last.invocation)
        # Such a model has changed since. Dated back, its new run would hide behind the old one.
        if any((run.model, run.condition) in absent for run in since):
            return new_invocation()
        never_began = absent.intersection(self._store.plan(last.plan).cells)
        is_undone = never_began or not joined.isdisjoint(unfinished)
        return last.invocation if is_undone else new_invocation()

    @cached_property
    def _latest_fresh(self) -> dict[Target, Run]:
        """Each target's last draft or repeat, as the command found them."""
        fresh = (target for target in self.targets if target.purpose in _FRESH)
        return {
            each: runs[-1] for each in fresh if (runs := self.matching(each, self._runs_before))
        }

    @cached_property
    def _unfinished(self) -> dict[Target, Run]:
        """Those of them that are resumed, whatever has changed about the other targets."""
        return {target: run for target, run in self._latest_fresh.items() if self._resumes(run)}

    def _resumes(self, run: Run) -> bool:
        # The gate goes by the latest whole draft, unless overrides say which is meant.
        if run.purpose is Purpose.DRAFT and not (run.subset or self.job.overrides):
            kind = run.model, run.condition, run.purpose, False
            later = (each for each in self._runs_before if each.invocation > run.invocation)
            if any((x.model, x.condition, x.purpose, x.subset) == kind for x in later):
                return False
        # Lost trials resume the last run only if `--again` gives the same reason. Some are lost
        # on every try, and would otherwise keep a new run from ever starting.
        same_repeat = run.purpose is Purpose.AGAIN and run.reason == self.job.scope.reason
        progress = self._progress(run)
        return bool(progress.pending or (progress.lost and same_repeat))

    def run_of(self, target: Target) -> Run | None:
        return self._find(target, self.invocation)

    def progress(self, target: Target) -> Progress:
        return replace(self._progress(self.run_of(target)), condition=target.condition)

    def new_run(self, target: Target, notes: dict[str, Any]) -> Run:
        is_baseline = target.purpose is Purpose.BASELINE
        return Run(
            model=target.model,
            condition=target.condition,
            purpose=target.purpose,
            plan=self.plan.hash,
            invocation=self.invocation,
            reason=self._reason(target),
            before_freeze=target.purpose is not Purpose.PLANNED and not self._store.is_bound(),
            subset=self.job.scope.is_subset,
            notes=notes,
            subject=None if is_baseline else self.subject(target.model).recorded(),
            outdated=[] if target.purpose is Purpose.PLANNED or is_baseline else self._outdated,
        )

    @cached_property
    def _outdated(self) -> list[str]:
        """Noted in the run, since a rebuild cannot know what the reference's file said."""
        names = {each.scorer.against for each in self.plan.scoring.method.members}
        now, head = self._selected.references | self.plan.request.models, self._history.head
        found = []
        for run in self._runs_before:
            if run.model in names & now.keys() and run.purpose is not Purpose.OBSERVER:
                then = model_of(self._store, run)
                if head and self._is_planned(run):  # Amendments may have said more of it.
                    then = head.request.models[run.model]
                if then and (then != now[run.model] or self._change_since(run)):
                    found.append(run.id)
        return found

    def _reason(self, target: Target) -> str | None:
        """An override says what it changed, or a report could not tell one from another."""
        head = self._history.head
        if target.purpose is not Purpose.OVERRIDE or head is None:
            return self.job.scope.reason
        if head.request.scenarios != self.plan.request.scenarios:
            return "other scenarios"
        found = drift(head, self._store.scenarios(head), self.plan, self.scenarios)
        changes = [*found.models.get(target.model, ()), *found.sent, *found.scoring]
        if self.subject(target.model).seen.readdressed:
            changes.append(OTHER_ADDRESS)
        elif change := self.change_since_plan(target.model, target.condition):
            changes.append(change)
        return listed(changes, 2, "; ") or None

    def trials(self, progress: Progress) -> TrialOrder:
        untried = [trial for trial in progress.todo if trial not in progress.failed]
        retried = [trial for trial in progress.todo if trial in progress.failed]
        return TrialOrder(self.scenarios.under(progress.condition), untried, retried)

    def _find(self, target: Target, invocation: str) -> Run | None:
        runs = self.matching(target)
        if target.purpose in _FRESH:
            own = (run for run in runs if run.invocation == invocation)
            return next(own, self._unfinished.get(target))
        if len(runs) < 2:
            return next(iter(runs), None)
        if target.purpose is Purpose.PLANNED:
            return prevailing(self._store, runs)[-1]
        return max(runs, key=self._store.answers)

    def _is_finished(self, run: Run) -> bool:
        """Whether the last rebuild found all trials answered, which spares reading segments."""
        found = self._stamp.finished.get(run.id)
        return found == segments_state(self._store, run, self._store.segment_names(run))

    @cached_property
    def _stamp(self) -> Stamp:
        return Stamp.of(self._store)

    def _progress(self, run: Run | None) -> Progress:
        if run and run.id in self._store.published():
            return Progress(run, [])
        if run and self._is_finished(run):
            return Progress(run, [], has_answers=True)
        ended: dict[str, set[tuple[str, int]]] = {ANSWERED: set(), LOST: set()}
        failed: set[tuple[str, int]] = set()
        names: set[str] = set()
        model = self._store.plan(run.plan).request.models.get(run.model) if run else None
        used_names = {name: set[str]() for name in (model.uses if model else ())}
        has_later_turns = has_copies = has_bought = False
        for segment in map(_without_bodies, self._store.segments(run) if run else ()):
            faults = segment.filter(pc.field("fault").is_valid())
            failed.update(rows_of(faults, "scenario_id", "repeat"))
            names.update(served_names(segment))
            for name, served in used_names.items():
                served.update(served_names(segment, name))
            is_answer = pc.field("fault").is_null() & (pc.field("http_status") == 200)
            is_answer &= pc.field("used_model").is_null()
            has_later_turns |= segment.filter(is_answer & (pc.field("turn") > 1)).num_rows > 0
            origins = segment.filter(is_answer)["reused_from"]
            has_copies |= origins.null_count < len(origins)
            has_bought |= origins.null_count > 0
            for status, trials in ended.items():
                trials.update(
                    rows_of(segment.filter(pc.field("status") == status), "scenario_id", "repeat")
                )
        counts = zip(self.scenarios.position, self.plan.repeats(self.scenarios), strict=True)
        every = ((name, repeat) for name, repeats in counts for repeat in range(repeats))
        todo = [trial for trial in every if trial not in ended[ANSWERED]]
        lost = len(ended[LOST] - ended[ANSWERED])
        return Progress(
            run,
            todo,
            lost,
            failed,
            bool(ended[ANSWERED]),
            served_as=names,
            used_served_as=used_names,
            has_later_turns=has_later_turns,
            has_only_copies=has_copies and not has_bought,
        )


def _without_bodies(segment: pa.Table) -> pa.Table:
    """So that they are not still held while the next segment is read."""
    return segment.drop_columns([*BODIES, *SAID, "requested", "sent", "reported"])


def _refuse_outgrown_limits(job: Job, plan: Plan, model: str, condition: str) -> None:
    """Refuses a new model in an old experiment whose successor has raised the limits."""
    head, request = job.store.history().head, plan.request
    if (
        head is None
        or model in head.request.models
        or "max_tokens" in request.models[model].generation
    ):
        return
    newest = job.written.name
    for _ in compose.experiments(job.project):
        newest = max(compose.successors(job.project, newest), default=newest)
    if newest == job.written.name:
        return
    successor, cap = (
        compose.load(job.project, newest),
        plan.requested(model, condition)["max_tokens"],
    )
    outgrown = []
    if head.request.generation["max_tokens"] == cap < successor.generation.max_tokens:
        outgrown.append(counted(cap, "output token"))
    if (turns := request.max_turns) and head.request.max_turns == turns < (
        successor.max_turns or inf
    ):
        outgrown.append(counted(turns, "turn"))
    if outgrown:
        raise BenchlockError(
            f"{job.written.name} allows only {' and '.join(outgrown)}, which could fail {model} "
            f"whatever it knows. Run it with experiment={newest}, the successor. To keep the old "
            f"limits on purpose, add models.{model}.generation.max_tokens={cap}"
        )


def claim(job: Job, selected: Proposal, archive: Archive) -> None:
    """Bring in what other branches have paid for of this job's runs."""
    selection = Selection(job, selected)
    archive.claim(map(selection.slot, selection.targets))
