"""Stage 2: freeze the plan or, once it binds, refuse whatever has drifted from it."""

from dataclasses import replace

from filelock import FileLock

from benchlock.config.compose import successors
from benchlock.core.console import note
from benchlock.core.errors import BenchlockError, DamagedError
from benchlock.core.files import keep_out_of_git, shown
from benchlock.core.wording import listed
from benchlock.pipeline.job import Job
from benchlock.pipeline.local_models import require_weights
from benchlock.pipeline.proposal import Generated, Proposal
from benchlock.pipeline.vetting.leaks import refuse_suite_keys
from benchlock.pipeline.vetting.self_test import pair_faults, refuse, require_oracle
from benchlock.store.drift import Drift, changed_keys, drift
from benchlock.store.runs import Purpose
from benchlock.store.store import PLAN_FILE, Store


def freeze(job: Job, generated: Generated, bound: bool) -> None:
    store, written, selected = job.store, generated.written, generated.selected
    store.hide_if_gated(written.plan)  # A ledger may have restored the record into a new clone.
    if not (job.scope.is_draft or (job.scope.is_subset and not bound)):
        keep_out_of_git(store.derived)
        with FileLock(store.derived / ".freezing"):
            _freeze(job, written, bound or store.is_bound())
    if store.history().version_of(selected.plan) is None:
        require_oracle(selected.plan, selected.scenarios)


def _freeze(job: Job, written: Proposal, bound: bool) -> None:
    store = job.store
    head = store.history().head
    if bound:
        refuse_drift(store, written)
    elif head is None or head.hash != written.plan.hash:
        require_weights(job, written.plan)
        vet(written)
        refuse_suite_keys(job, written)
        store.add_plan(written.plan, written.scenarios)
        written.plan.write(store.folder / PLAN_FILE)
        note(f"Froze plan {written.plan.hash[:12]}. It binds from its first planned call.")


def vet(proposal: Proposal) -> None:
    """All that a plan must pass before it is frozen, or amended."""
    refuse(list(pair_faults(proposal.plan.scoring.method, proposal.scenarios)))
    require_oracle(proposal.plan, proposal.scenarios)


def drift_from_head(store: Store, written: Proposal) -> Drift | None:
    head = store.history().head
    if head is None:
        raise DamagedError(f"{shown(store.folder / PLAN_FILE)} is missing: restore it from git")
    if head.hash == written.plan.hash:
        return None
    found = drift(head, store.scenarios(head), written.plan, written.scenarios)
    # `drift` leaves the name out, as it also compares two experiments. It can be amended.
    renamed = changed_keys("name", head.experiment, written.plan.experiment)
    return replace(found, scoring=[*renamed, *found.scoring])


def refuse_drift(store: Store, written: Proposal) -> None:
    if found := drift_from_head(store, written):
        raise BenchlockError(
            f"the plan of {store.experiment} binds, and the files have drifted from it: "
            f"{listed(found.changes, separator='; ')}. {_remedy(store, written, found)}"
        )


def _remedy(store: Store, written: Proposal, found: Drift) -> str:
    opening = "Undo that, try it with --draft, or record it with"
    fixed = _fixed_models(store, written, found)
    if not (found.sent or fixed):
        return f"{opening} `benchlock amend --reason TEXT`"
    if names := successors(store.project, store.experiment):
        return (
            f"If that was meant for its successor {listed(names)}, undo it for {store.experiment}: "
            f"{shown(store.project.experiment_file(store.experiment))}, and the suite, models and "
            "weights that it names, must be as they were frozen. A successor can name edited "
            "copies. Only a further change takes another `benchlock fork NAME`"
        )
    remedy = f"{opening} `benchlock fork NAME`"
    lines = [*found.sent, *(line for name in fixed for line in found.models[name])]
    if all("max_tokens" in line for line in lines):
        return f"{remedy} or, if no answer was seen under the old cap, `benchlock amend`"
    return remedy if found.sent else f"{remedy}, as {listed(fixed)} has answered"


def _fixed_models(store: Store, written: Proposal, found: Drift) -> list[str]:
    """Those that changed after they had answered, which no amendment can record."""
    before, after = store.history().versions[-1].request.models, written.plan.request.models
    planned = (run for run in store.runs() if run.purpose is Purpose.PLANNED)
    answered = {run.model for run in planned if run.model in found.models and store.answers(run)}
    return [
        name
        for name in sorted(answered & before.keys())
        if name not in after or not after[name].describes(before[name])
    ]
