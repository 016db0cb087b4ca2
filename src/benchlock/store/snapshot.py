"""The runs that a report lists, which of them count as planned, and finding one by name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from benchlock.core.documents import Document
from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import digest
from benchlock.core.scenario import Scenario
from benchlock.core.wording import listed
from benchlock.store.history import History
from benchlock.store.labels import LabelFile
from benchlock.store.observations import Observations
from benchlock.store.plan import Plan, PlannedModel
from benchlock.store.run_names import label_of, tags
from benchlock.store.runs import NO_CONDITION, PLANNED, UNPLANNED, Purpose, Run
from benchlock.store.scenarios import Scenarios
from benchlock.store.stamps import record_state, segments_state
from benchlock.store.store import Store

RECORDED_FILE = "recorded.json"
RIVAL = "planned in more than one clone"

_WHY_UNPLANNED = {
    Purpose.PLANNED: "withdrawn or changed by an amendment",
    Purpose.BASELINE: "baseline outside the plan",
    Purpose.AGAIN: "repeat",
    Purpose.OVERRIDE: "override",
    Purpose.FILTER: "filtered",
    Purpose.DRAFT: "draft",
    Purpose.DEV: "development cases",
    Purpose.IMPORT: "imported",
}


def published_as_planned(store: Store, rivals: Sequence[Run]) -> list[Run]:
    ids: set[str] = set()
    for publication in store.publications():
        # Format 1 does not say which stood. It was always the earliest.
        earliest = [run.id for run in rivals if run.id in publication.runs][:1]
        ids.update(earliest if publication.planned is None else publication.planned)
    return [run for run in rivals if run.id in ids]


def prevailing(store: Store, rivals: Sequence[Run]) -> list[Run]:
    """The runs that count as planned, of `rivals` given oldest first. Go on with the last.

    All that were published as planned count. If none of those has an answer, so does the first
    rival that has one.
    """
    if len(rivals) < 2:
        return list(rivals)
    published = published_as_planned(store, rivals)
    if any(map(store.answers, published)):
        return sorted(published, key=store.answers)
    first = next(filter(store.answers, rivals), None)
    if first:
        return [*published, first]
    # Among those with no answer, the first that was of the latest subject goes on.
    return published or [next(run for run in rivals if run.subject == rivals[-1].subject)]


class Recorded(Document):
    """The record at one moment, so that later stages agree while other processes add to it."""

    link: str | None
    """The hash of the last amendment, or of the frozen plan."""
    segments: dict[str, list[str]]
    published: list[str]
    late: dict[str, list[str]] = {}
    """By run, the segments that another clone added after it was published. They stand apart."""
    labels: list[str] = []

    @classmethod
    def of(cls, store: Store) -> Self:
        history = store.history()
        segments = {run.id: store.segment_names(run) for run in store.runs()}
        published: dict[str, set[str]] = defaultdict(set)
        for publication in store.publications():
            for run_id in publication.runs:
                published[run_id].update(publication.segments.get(run_id, segments.get(run_id, ())))
        late = {
            run_id: added
            for run_id, names in segments.items()
            if run_id in published and (added := sorted(set(names) - published[run_id]))
        }
        return cls(
            link=history.last_link if history.head else None,
            segments=segments,
            published=sorted(published),
            late=late,
            labels=store.label_names(),
        )

    @property
    def hash(self) -> str:
        return digest(self.content())


def sources_of(store: Store, recorded: Recorded | None = None) -> tuple[str, Recorded]:
    """A name for all that is derived from, and the record: this one, or else today's."""
    # Noted first, so that a file which is added meanwhile counts as new the next time.
    files = record_state(store)
    recorded = recorded or Recorded.of(store)
    return digest([files, recorded.hash]), recorded


@dataclass(frozen=True, kw_only=True)
class ReportedRun:
    id: str
    model: str
    condition: str
    purpose: Purpose
    plan: Plan
    """What it was sent."""
    scoring_plan: Plan
    """How it is scored: by its own plan or, where that was amended, by the last version."""
    scenarios: Scenarios
    run: Run | None = None
    """Absent for a baseline that is code, and for a planned run with no call yet."""
    segments: tuple[str, ...] = ()
    why_unplanned: str | None = None
    reason: str | None = None
    tag: str | None = None
    """What sets it apart from the other runs of its model and condition."""

    @property
    def label(self) -> str:
        return label_of(self.model, self.condition, self.tag)

    @property
    def kind(self) -> str:
        return UNPLANNED if self.why_unplanned else PLANNED

    @property
    def is_baseline(self) -> bool:
        return self.purpose is Purpose.BASELINE

    @property
    def is_reference(self) -> bool:
        """Whether it is of the model that all others are set against."""
        return self.model == self.scoring_plan.scoring.method.against

    @property
    def test_taken(self) -> tuple[str, str]:
        """Hashes of its scenarios and its scoring. Scores compare only where both are the same."""
        return self.scoring_plan.request.scenarios, self.scoring_plan.scoring_hash

    @property
    def stated_model(self) -> PlannedModel:
        """Its model. An amendment may since have stated the revision of a planned run's."""
        own = self.plan.request.models[self.model]
        stated = self.scoring_plan.request.models.get(self.model)
        return stated if self.kind == PLANNED and stated and stated.describes(own) else own

    def change_between(self, other: "ReportedRun", model: PlannedModel | None = None) -> str | None:
        """What makes them two subjects, keys aside. By default, its stated model may move."""
        if not (self.run and other.run and self.was_prompted and other.was_prompted):
            return None
        then, now = sorted((self.run, other.run), key=lambda run: run.invocation)
        return now.seen.change_since(then.seen, model or self.stated_model)

    @property
    def is_code(self) -> bool:
        """A baseline whose replies are never recorded, as its plan can give them again."""
        return self.is_baseline and not self.run

    @property
    def was_prompted(self) -> bool:
        """Whether Benchlock builds its requests. A baseline has none, and an import had others."""
        return self.purpose not in (Purpose.BASELINE, Purpose.IMPORT)

    @property
    def wording(self) -> str | None:
        """What to give `Scenarios.under`."""
        return _wording(self.purpose, self.condition)

    @cached_property
    def repeats(self) -> list[int]:
        return [1] * len(self.scenarios) if self.is_baseline else self.plan.repeats(self.scenarios)

    @property
    def condition_system(self) -> str | None:
        return self.plan.request.conditions[self.condition].system if self.was_prompted else None

    def pick(self, ids: Iterable[str]) -> Iterator[Scenario]:
        """These scenarios, as `trials` gives them."""
        system = self.condition_system
        for stored in self.scenarios.pick(ids):
            yield replace(stored, condition_system=system) if system else stored

    def trials(self) -> Iterator[tuple[Scenario, int]]:
        system = self.condition_system
        for stored, repeats in zip(self.scenarios, self.repeats, strict=True):
            scenario = replace(stored, condition_system=system) if system else stored
            for repeat in range(repeats):
                yield scenario, repeat


def _wording(purpose: Purpose, condition: str) -> str | None:
    return None if purpose is Purpose.BASELINE else condition


class Snapshot:
    def __init__(
        self, store: Store, recorded: Recorded | None = None, is_checked: bool = False
    ) -> None:
        """`is_checked` says that an earlier snapshot has read these very files."""
        self.store = store
        self._scenarios = partial(store.scenarios, is_checked=is_checked)
        self.recorded = recorded or Recorded.of(store)
        self.history: History = store.history()
        runs = [run for run in store.runs() if run.id in self.recorded.segments]
        self.runs = [run for run in runs if run.purpose is not Purpose.OBSERVER]
        self.observer_runs = [run for run in runs if run.purpose is Purpose.OBSERVER]
        latest = store.plan(self.runs[-1].plan) if self.runs else None
        self.plan = self.history.head or latest
        """The frozen plan's last version or, with nothing frozen, the latest draft."""
        self.reported_runs = list(self._recorded())
        self.reported_runs += self._unrecorded(self.plan) if self.plan else []
        tag = tags(self.reported_runs, self.history.head)
        self.reported_runs = [replace(run, tag=tag[run.id] or None) for run in self.reported_runs]

    @cached_property
    def observations(self) -> Observations:
        found = Observations(self.store)
        found.read(self.recorded.segments)
        return found

    @cached_property
    def labels(self) -> list[LabelFile]:
        return [self.store.label_file(name) for name in self.recorded.labels]

    @cached_property
    def reference_models(self) -> list[str]:
        """Those that any plan's `preference` sets the others against."""
        plans = (*self.history.versions, *(each.scoring_plan for each in self.reported_runs))
        scorers = (each.scorer for plan in plans for each in plan.scoring.method.members)
        return sorted({each.against for each in scorers if each.against})

    def run_keys(self) -> dict[str, str]:
        """By run, a hash of all that decides its derived rows and its line in the results."""
        store, recorded = self.store, self.recorded
        shared = digest(
            [
                [plan.hash for plan in self.history.versions],
                [step.amendment.hash for step in self.history.steps()],
                [
                    segments_state(store, run, recorded.segments[run.id])
                    for run in self.observer_runs
                ],
                [each.file for each in store.publications()] if self.observer_runs else [],
                [
                    [each.id, each.kind, segments_state(store, each.run, each.segments)]
                    for each in self.reported_runs
                    if each.run and each.model in self.reference_models
                ],
            ]
        )
        return {
            each.id: digest(
                [
                    shared,
                    each.run and [each.run.hash, segments_state(store, each.run, each.segments)],
                    [each.plan.hash, each.scoring_plan.hash, each.why_unplanned, each.reason],
                ]
            )
            for each in self.reported_runs
        }

    def earlier_versions(self, reported: ReportedRun) -> dict[int, Plan]:
        """By number, the versions that once scored a run and would now score it otherwise."""
        first = 0 if reported.is_code else self.history.version_of(reported.plan)
        if first is None or not (reported.run or reported.is_code):
            return {}
        versions = dict(enumerate(self.history.versions))
        return {
            number: plan
            for number, plan in versions.items()
            if first <= number < len(versions) - 1
            and plan.scoring_hash != versions[number + 1].scoring_hash
            and (not reported.is_code or reported.model in plan.scoring.method.baselines)
        }

    def _recorded(self) -> Iterator[ReportedRun]:
        rivals = defaultdict(list)
        for run in self.runs:
            if self._is_in_plan(run, self.store.plan(run.plan)):
                rivals[run.model, run.condition].append(run)
        standing = [prevailing(self.store, each) for each in rivals.values()]
        planned = {run.id: len(each) for each in standing for run in each}
        in_plan = {run.id for each in rivals.values() for run in each}
        for run in self.runs:
            plan, late = self.store.plan(run.plan), self.recorded.late.get(run.id, ())
            why = _WHY_UNPLANNED[run.purpose]
            if run.id in in_plan and run.id not in planned:
                gave_way = run.subject and not self.store.answers(run)
                why = "planned, and ended with no answer" if gave_way else "a second planned run"
            scoring_plan = self.history.scoring_plan_of(plan)
            reported = ReportedRun(
                id=run.id,
                model=run.model,
                condition=run.condition,
                purpose=run.purpose,
                plan=plan,
                scoring_plan=scoring_plan,
                scenarios=self._scenarios(scoring_plan).under(_wording(run.purpose, run.condition)),
                run=run,
                segments=tuple(name for name in self.recorded.segments[run.id] if name not in late),
                why_unplanned=None if run.id in planned else why,
                reason=RIVAL if planned.get(run.id, 0) > 1 else run.reason,
            )
            yield reported
            if late:
                why = "went on after it was published"
                yield replace(
                    reported, id=f"{run.id}-late", segments=tuple(late), why_unplanned=why
                )

    def _is_in_plan(self, run: Run, plan: Plan) -> bool:
        head = self.history.head
        if run.purpose is Purpose.BASELINE and head and self.history.version_of(plan) is not None:
            cell = run.model, run.condition
            is_recorded = run.model in plan.scoring.method.recorded_baselines
            return is_recorded and plan.setup(*cell) == head.setup(*cell)
        if run.purpose is not Purpose.PLANNED or self.history.version_of(plan) is None:
            return False
        # An amendment in another clone can withdraw a model, not knowing that it was published.
        return self.history.plans_cell(plan, run.model, run.condition) or (
            any(run.id in (each.planned or ()) for each in self.store.publications())
            and self.store.answers(run) > 0
        )

    def _unrecorded(self, plan: Plan) -> list[ReportedRun]:
        frozen = self.history.head is not None
        begun = {
            (each.model, each.condition) for each in self.reported_runs if each.kind == PLANNED
        }
        waiting = [cell for cell in plan.cells if frozen and cell not in begun]
        recorded = {run.model for run in self.runs if not frozen and run.plan == plan.hash}
        code = sorted(set(plan.scoring.method.coded_baselines) - recorded)
        cells = [(*cell, Purpose.PLANNED) for cell in waiting]
        cells += [(name, NO_CONDITION, Purpose.BASELINE) for name in code]
        return [
            ReportedRun(
                id=f"{model}-baseline"
                if purpose is Purpose.BASELINE
                else f"{model}-{condition}-waiting",
                model=model,
                condition=condition,
                purpose=purpose,
                plan=plan,
                scoring_plan=plan,
                scenarios=self._scenarios(plan).under(_wording(purpose, condition)),
                why_unplanned=None if frozen else _WHY_UNPLANNED[Purpose.BASELINE],
            )
            for model, condition, purpose in cells
        ]


def runs_named(runs: Iterable[ReportedRun], name: str) -> list[ReportedRun]:
    """Every run of a `model` or a `model/condition`."""
    return [run for run in runs if name in (run.model, f"{run.model}/{run.condition}")]


def find_run(runs: Iterable[ReportedRun], reference: str) -> ReportedRun:
    """By id, label, `model`, `model/condition`, tag or an id's ending.

    A model's name means its planned run, if any.
    """
    known = list(runs)
    named = runs_named(known, reference)
    found = (
        [run for run in known if run.id == reference]
        or [run for run in known if run.label == reference.removesuffix(" (baseline)")]
        or [run for run in named if run.kind == PLANNED]
        or named
        or [run for run in known if reference in (run.tag, f"{run.model} {run.tag}") and run.tag]
        or [run for run in known if reference and run.id.endswith(reference)]
    )
    if len(found) == 1:
        return found[0]
    if found:
        raise BenchlockError(
            f"{reference!r} could be any of {len(found)} runs: "
            f"{listed([repr(run.label) for run in found], 10)}. Give one of these, or its id"
        )
    labels = listed(sorted(run.label for run in known), 10)
    raise BenchlockError(
        f"no run is called {reference!r}. "
        + (f"Give a run's id, its ending or one of {labels}" if known else "Nothing has run yet")
    )


def chosen_repeat(reported: ReportedRun, scenario_id: str, repeat: int | None) -> int:
    """The repeat that the user named, who may leave it out where a scenario has only one."""
    if scenario_id not in reported.scenarios.position:
        raise BenchlockError(f"the run {reported.id} has no scenario {scenario_id!r}")
    count = reported.repeats[reported.scenarios.position[scenario_id]]
    if count > 1 if repeat is None else repeat >= count:
        raise BenchlockError(
            f"scenario {scenario_id} has {count} repeat(s): name one from 0 to {count - 1}"
        )
    return repeat or 0
