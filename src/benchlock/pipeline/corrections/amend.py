"""Recording a correction to a plan that binds. Nothing here calls a model."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from benchlock.core.errors import BenchlockError
from benchlock.core.reply import Reply
from benchlock.core.verdict import Verdict
from benchlock.core.wording import listed
from benchlock.ledger.archive import Archive
from benchlock.ledger.batches import BatchBook
from benchlock.pipeline.corrections.caps import is_restarted, shows_answer, without_raised_caps
from benchlock.pipeline.corrections.rescoring import Marks, marks, recorded_replies, rescore
from benchlock.pipeline.freeze import drift_from_head, vet
from benchlock.pipeline.generate import generate
from benchlock.pipeline.job import Job
from benchlock.pipeline.ledgers import reconciled
from benchlock.pipeline.local_models import require_weights
from benchlock.pipeline.parse import parse
from benchlock.pipeline.proposal import Proposal
from benchlock.pipeline.rebuild import deriving, rebuild
from benchlock.pipeline.vetting.leaks import refuse_suite_keys
from benchlock.pipeline.vetting.self_test import first_failure, refuse
from benchlock.report.results import Results
from benchlock.scorers.grading import SuiteFaultError
from benchlock.scorers.observers.probe import Missing
from benchlock.store.drift import Drift, drift
from benchlock.store.history import UNJUDGED, Amendment, Withheld
from benchlock.store.plan import NOP, ORACLE, Plan
from benchlock.store.records import ANSWERED
from benchlock.store.runs import PLANNED, Purpose, slot, timestamp
from benchlock.store.snapshot import ReportedRun, Snapshot
from benchlock.store.store import Store


def amend(job: Job, reason: str) -> Results:
    with amending(job) as (snapshot, head):
        written = _as_written(job)
        found, changes = _amendable(snapshot, written, head)
        require_weights(job, written.plan)
        vet(written)
        refuse_suite_keys(job, written)
        replaced = {}
        for reported, replies in recorded_replies(snapshot):
            _require_unanswered(reported, replies, found, written.plan, head)
            _require_no_answer_seen(snapshot, reported, replies, written.plan)
            replaced[reported.id] = marks(snapshot, reported, replies, reported.scoring_plan)
            _require_same_reference(snapshot, reported, replaced[reported.id], written.plan)
            if found.scoring and reported.scoring_plan is head:
                _rehearse(snapshot, reported, replies, replaced[reported.id].text, written)
        job.store.add_plan(written.plan, written.scenarios)
        append(snapshot, written.plan, reason, changes, replaced)
    return rebuild(job.store)


@contextmanager
def amending(job: Job, withholds: bool = False) -> Iterator[tuple[Snapshot, Plan]]:
    """The parsed record and the plan's last version, which nothing else can change meanwhile."""
    store = job.store
    with reconciled(store, job.config.execution.ledger) as archive, archive.holding("amending"):
        is_amendable = archive.is_bound() or withholds or _scores_imports(store)
        if not is_amendable or (head := store.history().head) is None:
            raise BenchlockError(
                f"withholding amends a frozen plan, and {store.experiment} has none: "
                f"{_how_to_freeze(store)} first. The plan binds from the amendment"
                if withholds
                else f"the plan of {store.experiment} does not bind yet, so there is nothing to "
                "amend: edit its files and use `benchlock run`"
            )
        with _planned_runs_at_rest(archive, head), deriving(store):
            snapshot = Snapshot(store)
            parse(snapshot)
            yield snapshot, snapshot.history.versions[-1]


def _how_to_freeze(store: Store) -> str:
    """A reused reply may be in another experiment than the current one, or in a bare suite's."""
    name = store.experiment
    freeze = f"run `benchlock freeze experiment={name}`"
    has_file = store.project.experiment_file(name).exists()
    return freeze if has_file else f"write conf/experiment/{name}.yaml and {freeze}"


def _scores_imports(store: Store) -> bool:
    """Whether imported runs are scored under the plan. They can be amended before it binds."""
    history = store.history()
    imports = (run for run in store.runs() if run.purpose is Purpose.IMPORT)
    return any(history.version_of(store.plan(run.plan)) is not None for run in imports)


def append(
    snapshot: Snapshot,
    plan: Plan,
    reason: str,
    changes: Sequence[str],
    replaced: dict[str, Marks],
    withheld: Sequence[Withheld] = (),
) -> None:
    amendment = Amendment(
        number=len(snapshot.history.amendments) + 1,
        previous=snapshot.history.last_link,
        plan=plan.hash,
        at=timestamp(),
        reason=reason,
        changes=list(changes),
        replaced={run_id: each.text for run_id, each in replaced.items()},
        partial={run_id: each.partial for run_id, each in replaced.items() if each.partial},
        winners={run_id: each.winners for run_id, each in replaced.items() if each.winners},
        withheld=list(withheld),
        merges=[step.amendment.hash for step in snapshot.history.unmerged],
    )
    amendment.write(snapshot.store.folder / amendment.file)


@contextmanager
def _planned_runs_at_rest(archive: Archive, head: Plan) -> Iterator[None]:
    """Locks the planned runs, so that no model can answer while its settings are being amended."""
    slots = {slot(Purpose.PLANNED, *cell, head): cell for cell in head.cells}
    with ExitStack() as held:
        for name, (model, condition) in slots.items():
            if not held.enter_context(archive.holding(name, lambda: False)):
                raise BenchlockError(
                    f"another process is running {model} ({condition}): "
                    "stop it or let it finish first"
                )
        BatchBook(archive.ledger, head.experiment).refuse_while_out("amend", list(slots))
        yield


def _as_written(job: Job) -> Proposal:
    generated = generate(job)
    if generated.selected.plan.hash != generated.written.plan.hash:
        raise BenchlockError(
            "an override cannot be amended in, as the plan is the file as written: "
            f"make the change in conf/experiment/{job.written.name}.yaml"
        )
    return generated.written


def _amendable(snapshot: Snapshot, written: Proposal, head: Plan) -> tuple[Drift, list[str]]:
    """What has changed apart from raised caps, and all that the amendment will list."""
    store, history = snapshot.store, snapshot.history
    whole = drift_from_head(store, written)
    if whole is None and not history.unmerged:
        raise BenchlockError(
            f"the files of {store.experiment} match its plan, so there is nothing to amend"
        )

    def drift_from(old: Plan) -> Drift:
        new = without_raised_caps(old, written.plan, written.scenarios)
        return drift(old, store.scenarios(old), new, written.scenarios)

    found, changes = drift_from(head), whole.changes if whole else []
    for amendment, _, theirs in history.unmerged:
        # A model that only the other line planned may have answered too.
        other = drift_from(theirs).models
        only_theirs = {name: other[name] for name in other if name in theirs.request.models}
        merges = f"merges amendment {amendment.number} ({amendment.hash[:12]}): {amendment.reason}"
        found = Drift(found.sent, only_theirs | found.models, [merges, *found.scoring])
    if found.sent:
        is_setting = all(line.startswith("generation.") for line in found.sent)
        raise BenchlockError(
            f"what models were sent cannot be amended: {listed(found.sent, separator='; ')}. "
            "Undo that, or start a successor with `benchlock fork NAME`"
            + ". A setting that one model rejects belongs in that model's `generation`"
            * is_setting
        )
    return found, list(dict.fromkeys([*changes, *found.changes]))


def _require_no_answer_seen(
    snapshot: Snapshot, reported: ReportedRun, replies: Sequence[Reply], plan: Plan
) -> None:
    """A raised cap starts the planned run afresh, which must give no answer a second chance."""
    history = snapshot.history
    lines = [history.versions[-1], *(step.after for step in history.unmerged)]
    if not any(is_restarted(reported, old, plan) for old in lines):
        return
    is_published = reported.id in snapshot.recorded.published
    withheld = {*history.withheld, *history.unjudged}
    for reply in (each for each in replies if each.status == ANSWERED or each.key in withheld):
        if is_published or reply.key in withheld or shows_answer(reply):
            raise BenchlockError(
                f"{reported.model} has {'been published' if is_published else 'answered'} under "
                "its max_tokens, so that cannot be amended. Raise it only for a model that was "
                "always cut off before any answer, or start a successor with `benchlock fork NAME`"
            )


def _require_same_reference(
    snapshot: Snapshot, reported: ReportedRun, verdicts: Marks, plan: Plan
) -> None:
    """A planned run's wins stand, so their reference cannot start afresh without it."""
    head = snapshot.history.versions[-1]
    has_verdicts = reported.kind == PLANNED and verdicts.text.strip(UNJUDGED)
    if not has_verdicts or is_restarted(reported, head, plan):
        return
    cells = {(each.scorer.against, reported.condition) for each in head.scoring.method.members}
    for other in snapshot.reported_runs:
        if (
            other.run
            and (other.model, other.condition) in cells
            and is_restarted(other, head, plan)
        ):
            raise BenchlockError(
                f"{reported.model} has been set against the replies of {other.model}, so that "
                "one's max_tokens cannot be amended: start a successor with `benchlock fork NAME`"
            )


def _require_unanswered(
    reported: ReportedRun, replies: Sequence[Reply], found: Drift, plan: Plan, head: Plan
) -> None:
    changes = found.models.get(reported.model)
    answered = sum(reply.status == ANSWERED for reply in replies)
    plans = plan, reported.plan, head if reported.kind == PLANNED else reported.plan
    now, then, stated = (each.request.models.get(reported.model) for each in plans)
    is_kept = now and then and now.describes(then) and now.describes(stated or then)
    if changes and answered and reported.purpose is Purpose.PLANNED and not is_kept:
        raise BenchlockError(
            f"{reported.model} has answered {answered} planned trial(s), so it cannot be changed "
            f"or withdrawn: {listed(changes, separator='; ')}. Undo that and add the variant under "
            "another name, or start a successor with `benchlock fork NAME`"
        )


def _rehearse(
    snapshot: Snapshot,
    reported: ReportedRun,
    replies: Sequence[Reply],
    before: str,
    written: Proposal,
) -> None:
    """Tries the new scoring on the recorded answers first, as an amendment cannot be undone."""
    verdicts = rescore(snapshot, reported, replies, written.plan, written.scenarios)
    has_oracle = ORACLE in written.plan.scoring.method.baselines
    is_proof = has_oracle and reported.is_baseline and reported.kind == PLANNED
    for reply, mark, verdict in zip(replies, before, verdicts, strict=True):
        name = reply.scenario_id
        if isinstance(verdict, Missing):
            continue
        if isinstance(verdict, SuiteFaultError) and mark != UNJUDGED:
            raise BenchlockError(
                f"on the recorded answer of {reported.model} to {name}, {verdict}: fix that first"
            )
        if is_proof and isinstance(verdict, Verdict):
            if reported.model == ORACLE and not verdict.passed:
                refuse([f"the recorded oracle fails {name}: {first_failure(verdict)}"])
            if reported.model == NOP and verdict.passed:
                refuse([f"{name} passes when the agent does nothing"])
