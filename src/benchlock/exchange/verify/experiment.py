"""Rechecking every hash and rebuilding every published number, in a project or in a bundle."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchlock.config import compose
from benchlock.core.console import note
from benchlock.core.errors import BenchlockError, DamagedError
from benchlock.core.files import file_sha256, shown
from benchlock.core.project import Project
from benchlock.core.variables import Variables, using
from benchlock.core.wording import listed
from benchlock.exchange.bundle import (
    BundleManifest,
    manifest_faults,
    name_faults,
    size_faults,
    unpack,
)
from benchlock.exchange.scores import scores_of
from benchlock.exchange.tables import table_faults
from benchlock.exchange.verify.applications import application_faults
from benchlock.exchange.verify.replay import observation_faults, reply_faults, request_faults
from benchlock.exchange.verify.reports import (
    REPORT_FILES,
    report_faults,
    stored_method,
    stored_results,
)
from benchlock.exchange.verify.reuse import reuse_faults
from benchlock.exchange.verify.scores import record_faults, score_faults
from benchlock.ledger.scrubbing import scrubbed
from benchlock.pipeline.corrections.rescoring import amendment_faults
from benchlock.pipeline.freeze import drift_from_head
from benchlock.pipeline.generate import generate
from benchlock.pipeline.job import Job
from benchlock.pipeline.ledgers import require_whole
from benchlock.pipeline.parse import parse
from benchlock.pipeline.score import score, stoppages
from benchlock.pipeline.withholding import merged_copies
from benchlock.report.summary import summarize
from benchlock.store.records import RECORDS
from benchlock.store.snapshot import Recorded, Snapshot
from benchlock.store.store import PLAN_FILE, RESULTS_FILE, RUN_FILE, Store
from benchlock.suites.cases.files import lacks_copies
from benchlock.suites.loading import locate


def verifiable(project: Project) -> list[str]:
    """Every folder under data/ that holds a record or claims a result, with a plan or without."""
    marks = ("plans", PLAN_FILE, f"runs/*/*/{RUN_FILE}", *REPORT_FILES)
    data = project.home / "data"
    found = (path for mark in marks for path in data.glob(f"*/{mark}"))
    return sorted({path.relative_to(data).parts[0] for path in found})


def verify(project: Project, experiment: str) -> list[str]:
    """Every fault that is found. Nothing is written, and nothing is restored."""
    store = Store(project, experiment)
    return hash_faults(store) or [*number_faults(store), *_drift_faults(store)]


def hash_faults(store: Store) -> list[str]:
    """Runs none of the suite's code."""
    faults = []
    checks = [partial(require_whole, store), partial(_require_plan, store)]
    checks += [partial(_require_published, store)]
    checks += [partial(store.check, name) for name in store.permanent_files()]
    checks += [partial(_require_withheld, store)]
    for check in checks:
        try:
            check()
        except DamagedError as error:
            faults.append(str(error))
    try:
        return list(dict.fromkeys(faults or reuse_faults(store)))
    except DamagedError as error:  # In the experiment that an answer came from.
        return [str(error)]


def _require_plan(store: Store) -> None:
    if store.is_bound() and store.history().head is None:
        raise DamagedError(f"{shown(store.folder / PLAN_FILE)} is missing")
    for plan_hash in {
        *(plan.hash for plan in store.history().versions),
        *(run.plan for run in store.runs()),
    }:
        store.plan(plan_hash)


def _require_withheld(store: Store) -> None:
    history = store.history()
    for name in history.withheld_records:
        if scrubbed(RECORDS.read(path := store.path_of(name)), history, name):
            raise DamagedError(
                f"{shown(path)} still holds a withheld body: repeat `benchlock amend --withhold`"
            )


def _require_published(store: Store) -> None:
    if gone := store.published() - {run.id for run in store.runs()}:
        raise DamagedError(f"the published run {min(gone)} is missing: restore it from git")


def number_faults(store: Store, bundle: Path | None = None) -> Iterator[str]:
    """`bundle` is the folder that the store was unpacked into, if it came in one."""
    with TemporaryDirectory() as scratch:
        snapshot = _scored_anew(store, Path(scratch))
        results = summarize(snapshot, stored_method(store.folder))
        yield from stoppages(snapshot)
        yield from amendment_faults(snapshot)
        yield from table_faults(snapshot, results, bundle) if bundle else ()
    for trial in merged_copies(snapshot):
        yield (
            f"a merge brought in a copy of the withheld answer to {trial.scenario_id}: "
            "`benchlock run` removes it"
        )
    yield from request_faults(snapshot)
    yield from reply_faults(snapshot.store)
    yield from application_faults(snapshot)
    yield from observation_faults(snapshot)
    # A plan that is pushed before its first call claims nothing yet.
    if snapshot.runs or any((store.folder / name).exists() for name in REPORT_FILES):
        yield from report_faults(store.folder, results)


def _scored_anew(store: Store, scratch: Path) -> Snapshot:
    snapshot = Snapshot(Store(replace(store.project, root=scratch), store.experiment))
    parse(snapshot)
    score(snapshot)
    return snapshot


def _drift_faults(store: Store) -> Iterator[str]:
    """A successor takes the suite over, and the files are then free to leave this plan."""
    project, name = store.project, store.experiment
    if not store.is_bound() or name not in compose.experiments(project):
        return
    if compose.successors(project, name):
        return
    try:
        job = Job.from_arguments([f"experiment={name}"], project)
        folders = (locate(project, each).parent for each in job.config.suites.values())
        if store.history().versions[-1].scoring.sources and any(map(lacks_copies, folders)):
            note(f"{name} is not checked for drift until `benchlock check` has fetched its cases.")
            return
        written = generate(job).written
    except BenchlockError as error:
        yield f"{name} can no longer be generated: {error}"
        return
    if found := drift_from_head(store, written):
        changes = listed(found.changes, separator="; ")
        yield f"the files of {name} have drifted from its plan: {changes}"


def verify_bundle(bundle: Path, rebuild: bool, any_size: bool) -> tuple[str, list[str], bool]:
    """Its digest, its faults, and whether it has scores only. Only to `rebuild` is code run."""
    digest, scores_only = file_sha256(bundle), False
    with TemporaryDirectory() as scratch:
        folder, faults = Path(scratch), list(name_faults(bundle, digest))
        try:
            manifest = unpack(bundle, folder)
            scores_only = manifest.scores_only
            check = _scores_faults if scores_only else _record_faults
            faults += (
                list(manifest_faults(manifest, folder))
                or list(() if any_size else size_faults(folder))
                or check(manifest, folder, rebuild and not faults)
            )
        except DamagedError as error:
            faults.append(str(error))
        inside = f"{shown(folder)}{os.sep}"
    return digest, [fault.replace(inside, "") for fault in faults], scores_only


def _scores_faults(manifest: BundleManifest, folder: Path, rebuild: bool) -> list[str]:
    """To `rebuild` takes the full record, in the project that the reader stands in."""
    if (faults := list(score_faults(folder, manifest.plan))) or not rebuild:
        return faults
    store = Store(Project.find(), manifest.experiment)
    if store.experiment not in verifiable(store.project):
        raise BenchlockError(
            "the bundle holds scores only, so --rebuild needs the project that has "
            f"data/{store.experiment}; without it, leave --rebuild out"
        )
    if faults := hash_faults(store):
        return faults
    with TemporaryDirectory() as scratch:
        snapshot = _scored_anew(store, Path(scratch))
        held = scores_of(snapshot, summarize(snapshot))
        return [*reply_faults(snapshot.store), *record_faults(folder, *held)]


def _record_faults(manifest: BundleManifest, folder: Path, rebuild: bool) -> list[str]:
    store = Store(Project(folder, folder), manifest.experiment)
    if faults := hash_faults(store):
        return faults
    head = store.history().head
    if head is None or head.hash != manifest.plan:
        return ["the bundle does not hold the plan that its manifest names"]
    if stored_results(store.folder)[0].get("record") != Recorded.of(store).hash:
        return [f"{RESULTS_FILE} was made from other runs than the bundle holds"]
    # Its code is shown the bundle, and nothing of the project that the reader stands in.
    with using(Variables(store.project)):
        return list(number_faults(store, folder)) if rebuild else []
