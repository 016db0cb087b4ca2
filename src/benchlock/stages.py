"""The six stages as DVC runs them, each from files to files. A project's stages/ calls these.

Each stage is a process of its own, so it imports only its own work.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING

from benchlock.core.console import note, plain_errors
from benchlock.core.tuning import loading, tuned

if TYPE_CHECKING:
    from benchlock.pipeline.job import Job
    from benchlock.pipeline.rebuild import Derivation

__all__ = ["call", "freeze", "generate", "parse", "report", "score"]

_GENERATED = "generated"
# Noted at once: the process that started this one may be gone by the time the imports are done.
_PARENT = os.getppid()


def _stage(work: Callable[[Job], None]) -> Callable[[], None]:
    @wraps(work)
    def stage() -> None:
        with plain_errors(), tuned():
            with loading():
                from benchlock.pipeline.dvc import in_dvc_experiment
                from benchlock.pipeline.job import Job

            # DVC writes params.yaml anew for an experiment. At any other time it may be stale.
            work(Job.from_params() if in_dvc_experiment() else Job.from_arguments([]))

    return stage


@_stage
def generate(job: Job) -> None:
    from benchlock.config.compose import has_stale_params
    from benchlock.pipeline.dvc import in_dvc_experiment, remove_outdated
    from benchlock.pipeline.generate import generate
    from benchlock.pipeline.ledgers import catch_up
    from benchlock.pipeline.report import kept_results

    if not in_dvc_experiment() and has_stale_params(job.project, job.written.name):
        note(
            f"params.yaml differs from conf/experiment/{job.written.name}.yaml, and `dvc repro` "
            "reads only its name. To try other settings, use `dvc exp run -S`."
        )
    catch_up(job.store)
    generated = generate(job)
    generated.write(job.store.derived / _GENERATED, job.store.folder / "scenarios")
    if not remove_outdated(job, generated):
        # No later stage will run, and so none will print it.
        from benchlock.report.pages.terminal import print_results

        print_results(kept_results(job.store))


@_stage
def freeze(job: Job) -> None:
    from benchlock.pipeline.dvc import FROZEN_FILE, in_dvc_experiment
    from benchlock.pipeline.freeze import freeze
    from benchlock.pipeline.proposal import Generated

    generated = Generated.read(job.store.derived / _GENERATED)
    if in_dvc_experiment() or job.store.is_bound() or not job.store.runs():
        freeze(job, generated, job.store.is_bound())
    elif not (head := job.store.history().head) or head.hash != generated.written.plan.hash:
        # Freezing would change what the drafts and imports on record are reported under.
        note("The files hold a plan that is not frozen. `benchlock freeze` freezes it.")
    generated.written.plan.write(job.store.derived / FROZEN_FILE)


@_stage
def call(job: Job) -> None:
    from benchlock.pipeline.call import call, require_recorded
    from benchlock.pipeline.dvc import in_dvc_experiment
    from benchlock.pipeline.freeze import refuse_drift
    from benchlock.pipeline.ledgers import catch_up, reconciled
    from benchlock.pipeline.proposal import Generated
    from benchlock.pipeline.selection import Selection, claim
    from benchlock.pipeline.withholding import withhold_merged_copies
    from benchlock.store.snapshot import RECORDED_FILE, Recorded

    store = job.store
    generated = Generated.read(store.derived / _GENERATED)
    selected = generated.selected
    if in_dvc_experiment():
        with reconciled(store, job.config.execution.ledger) as archive:
            withhold_merged_copies(archive)
            if archive.is_bound():  # A shared ledger may know a plan that `freeze` did not.
                refuse_drift(store, generated.written)
            claim(job, selected, archive)
            call(job, selected, archive, consent=None, parent=_PARENT)
    else:
        catch_up(store)
        if not store.runs():
            require_recorded(Selection(job, selected), "`dvc repro` never calls a model")
    Recorded.of(store).write(store.derived / RECORDED_FILE)


@_stage
def parse(job: Job) -> None:
    with _derivation(job) as derivation:
        derivation.parse(retries_faults=True)


@_stage
def score(job: Job) -> None:
    with _derivation(job) as derivation:
        derivation.score()


@_stage
def report(job: Job) -> None:
    from benchlock.pipeline.dvc import metrics_runs
    from benchlock.pipeline.proposal import Generated
    from benchlock.report.pages.terminal import print_results

    run_ids = metrics_runs(job, Generated.read(job.store.derived / _GENERATED).selected)
    with _derivation(job) as derivation:
        results = derivation.report(run_ids)
    print_results(results)


@contextmanager
def _derivation(job: Job) -> Iterator[Derivation]:
    from benchlock.pipeline.rebuild import Derivation, deriving
    from benchlock.store.snapshot import RECORDED_FILE, Recorded

    with deriving(job.store):
        yield Derivation(job.store, Recorded.read(job.store.derived / RECORDED_FILE))
