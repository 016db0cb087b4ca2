"""Publishing: gather an experiment in a scratch folder, scan it there, and only then pack it."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from benchlock.core.console import note
from benchlock.core.documents import read_text
from benchlock.core.errors import BenchlockError
from benchlock.core.files import file_sha256, keep_out_of_git, shown, write_file
from benchlock.core.project import Project
from benchlock.core.wording import listed
from benchlock.exchange.bundle import MANIFEST_FILE, BundleManifest, files_under, pack
from benchlock.exchange.gated import refuse_gated
from benchlock.exchange.scores import write_scores
from benchlock.exchange.tables import write_tables
from benchlock.exchange.verify.experiment import hash_faults
from benchlock.exchange.verify.scores import score_faults
from benchlock.ledger.batches import BatchBook
from benchlock.pipeline.freeze import refuse_drift
from benchlock.pipeline.generate import generate
from benchlock.pipeline.job import Job
from benchlock.pipeline.rebuild import rebuild, recording
from benchlock.pipeline.score import stoppages
from benchlock.pipeline.vetting.leaks import (
    BUNDLES,
    findings,
    refuse_findings,
    source_files,
    unpublished_files,
)
from benchlock.report.dashboard import SITE_FOLDER, write_site
from benchlock.report.results import Results
from benchlock.store.ignoring import ignored, record_rules
from benchlock.store.runs import ITSELF, PLANNED, Publication
from benchlock.store.scanning import HOME, HOST, scan_files
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import PLAN_FILE, RESULTS_FILE, Store
from benchlock.suites.suite import Suite

# In configuration, a host with no dot is a machine on someone's own network too.
_BARE_HOST = re.compile(r"://(?:[\w.-]+@)?(?!localhost\b)[\w-]++(?![.@])")


def publish(
    job: Job,
    output: Path | None,
    allow: Collection[str],
    scores_only: bool = False,
    include_gated: bool = False,
) -> tuple[Path, str]:
    """The bundle's path and digest. Overrides choose the experiment, and never a part of it."""
    if job.bare:
        raise BenchlockError("only an experiment is published: name one with experiment=NAME")
    store, name = job.store, job.config.name
    with recording(job) as archive:
        if archive.is_busy():
            raise BenchlockError(f"another process is running {name}: publish once it has ended")
        BatchBook(archive.ledger, name).refuse_while_out("publish")
        suite = _frozen_suite(job)
    refuse_gated(gated := store.gated(), scores_only or include_gated)
    if not (scores_only or gated):  # A private record is meant to stay out of clones.
        require_shared(store)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "bundle")
        if scores_only:
            snapshot, results = _gather_record(store, Path(scratch, "record"))
            write_scores(snapshot, results, folder)
            if fault := next(score_faults(folder, snapshot.history.versions[-1].hash), None):
                raise BenchlockError(f"nothing was published, as it would not verify: {fault}")
        else:
            snapshot, results = _gather_record(store, folder)
            _gather_views(job.project, snapshot, results, folder)
            models = {each.model for each in results.runs} | {each.model for each in results.judges}
            _gather_source(job, suite, models | _used_models(job, snapshot), folder / "source")
        _seal(job, snapshot, folder, allow, scores_only)
        bundle, digest = pack(folder, name, output or _ignored_folder(job.project))
    if snapshot.runs:
        _record_publication(store, snapshot, digest)
        rebuild(store)
    if not any(run.segments and not run.baseline for run in results.planned):
        note("The bundle holds no planned run of a model.")
    for run in results.runs:
        if run.segments and (unanswered := run.pending + run.lost):
            note(f"{run.run_id} is now closed, with {unanswered} trial(s) unanswered.")
    return bundle, digest


def _frozen_suite(job: Job) -> Suite:
    if faults := hash_faults(job.store):
        raise BenchlockError(faults[0])
    if job.store.history().head is None:
        raise BenchlockError(
            f"{job.config.name} has no frozen plan to publish: `benchlock run` freezes one, "
            "and so does `benchlock freeze`"
        )
    written = generate(job).written
    if not job.store.is_bound() and job.store.history().last_link != written.plan.hash:
        raise BenchlockError("the files have drifted from the frozen plan: run `benchlock freeze`")
    refuse_drift(job.store, written)
    return written.loaded(job)


def _used_models(job: Job, snapshot: Snapshot) -> set[str]:
    """Those that a solver or an application uses, and those that `uses` puts in their place."""
    tested = (model for run in snapshot.reported_runs for model in run.plan.request.models.values())
    swapped_in = {each for each in job.config.uses.values() if isinstance(each, str)}
    return {name for model in tested for name in model.uses} | swapped_in


def _gather_record(store: Store, folder: Path) -> tuple[Snapshot, Results]:
    """The record as it will stand once published, whether or not it ever was before."""
    copy = Store(Project(folder, folder), store.experiment)
    for name in (PLAN_FILE, *store.permanent_files()):
        if not name.startswith("published/"):
            _copy(store.folder / name, copy.folder / name)
    if (before := Snapshot(store)).runs:
        _record_publication(copy, before, ITSELF)
    results, snapshot = rebuild(copy), Snapshot(copy)
    if stoppage := next(stoppages(snapshot), None):
        raise BenchlockError(f"nothing was published: {stoppage}")
    return snapshot, results


def _gather_views(project: Project, snapshot: Snapshot, results: Results, folder: Path) -> None:
    write_site(snapshot, results, folder / SITE_FOLDER, project=project)
    write_tables(snapshot, results, folder)
    shutil.rmtree(snapshot.store.derived)


def _record_publication(store: Store, snapshot: Snapshot, bundle: str) -> None:
    runs = [each for each in snapshot.reported_runs if each.run and each.id == each.run.id]
    observers = {run.id: snapshot.recorded.segments[run.id] for run in snapshot.observer_runs}
    publication = Publication(
        bundle=bundle,
        runs=sorted([*(each.id for each in runs), *observers]),
        planned=sorted(each.id for each in runs if each.kind == PLANNED),
        segments={each.id: list(each.segments) for each in runs} | observers,
    )
    publication.write(store.folder / publication.file)


def _gather_suite(job: Job, suite: Suite, name: str, folder: Path) -> None:
    """One from outside the project goes under suites/, by its `name`."""
    root = job.project.root
    is_own = suite.folder.resolve().is_relative_to(root.resolve())
    place = suite.folder.resolve().relative_to(root.resolve()) if is_own else None
    if left_out := unpublished_files(job, suite):
        names = [str(path.relative_to(suite.folder)) for path in left_out]
        note(f"Left out, as the suite does not read them: {listed(names)}.")
    for path in {*source_files(job, suite)}.difference(left_out):
        target = folder / (place or f"suites/{name}") / path.relative_to(suite.folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
    # One from above the project has no place here. The plan holds its text all the same.
    for path in (path for path in suite.linked if is_own and path.is_relative_to(root.resolve())):
        write_file(folder / path.relative_to(root.resolve()), path.read_bytes())


def _gather_source(job: Job, suite: Suite, models: Collection[str], folder: Path) -> None:
    root = job.project.root
    for name, each in (suite.members or {suite.folder.name: suite}).items():
        _gather_suite(job, each, name, folder)
    for path in _configuration(job, models):
        name = path.relative_to(root).as_posix()
        if _is_private(path):
            note(f"{name} is left out, as it holds a private address. The plan has its settings.")
        else:
            _copy(path, folder / name)


def _configuration(job: Job, models: Collection[str]) -> Iterator[Path]:
    yield job.project.experiment_file(job.config.name)
    agents = {condition.agent for condition in job.config.conditions.values() if condition}
    yield from (path for path in job.project.conf.glob("agents/*.yaml") if path.stem in agents)
    for path in job.project.conf.glob("models/*.yaml"):
        keys = (line.partition(":")[0].strip("'\"") for line in read_text(path).splitlines())
        if any(key in models for key in keys):
            yield path


def _is_private(path: Path) -> bool:
    kinds = {leak.kind for leak in scan_files({path.name: path})}
    return bool(kinds & {HOST, HOME} or _BARE_HOST.search(read_text(path)))


def _copy(source: Path, target: Path) -> None:
    """Text loses the line ends that a checkout gave it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.suffix == ".parquet":
        shutil.copyfile(source, target)
    else:
        target.write_bytes(read_text(source).encode())


def _seal(
    job: Job, snapshot: Snapshot, folder: Path, allow: Collection[str], scores_only: bool
) -> None:
    files = files_under(folder)
    refuse_findings(
        findings(job, scan_files(files), allow),
        "nothing was published. Withhold a reply with `benchlock amend --withhold RUN:SCENARIO "
        "--reason TEXT`, or allow a finding with --allow NAME",
    )
    BundleManifest(
        experiment=job.config.name,
        plan=snapshot.history.versions[-1].hash,
        benchlock=version("benchlock"),
        files={name: file_sha256(path) for name, path in files.items()},
        scores_only=scores_only,
    ).write(folder / MANIFEST_FILE)


def _ignored_folder(project: Project) -> Path:
    keep_out_of_git(project.root / BUNDLES)
    return project.root / BUNDLES


def require_shared(store: Store) -> None:
    home = store.project.home
    names = (PLAN_FILE, RESULTS_FILE, *store.permanent_files(), "published/NEW.json")
    files = [store.folder / name for name in names]
    folders = {up for path in files for up in (path, *path.parents) if home in up.parents}
    in_dvc = {path for path in folders if _pointer(path).is_file()}
    pointers = sorted(map(_pointer, in_dvc))
    in_git = [path for path in files if in_dvc.isdisjoint((path, *path.parents))]
    left_out = ignored(home, [home, *in_git, *pointers])
    # A repository that ignores the whole folder is not this project's.
    if left_out and (home not in left_out or (home / ".git").exists()):
        raise BenchlockError(
            f"git ignores {shown(max(left_out))}, so no clone would get the record. Add these "
            f"lines to {shown(home / '.gitignore')}: "
            f"{', '.join(map(json.dumps, record_rules(store.project, store.experiment)))}"
        )
    if pointers:
        _require_pushed(home, [str(path.relative_to(home)) for path in pointers])


def _pointer(path: Path) -> Path:
    return path.with_name(f"{path.name}.dvc")


def _require_pushed(home: Path, pointers: list[str]) -> None:
    paths = " ".join(each.removesuffix(".dvc") for each in pointers)
    if stale := _status(home, *pointers):
        raise BenchlockError(
            f"{listed(list(stale))} does not list the latest runs: type `dvc add {paths}`, and "
            "then `dvc push`"
        )
    remote = _status(home, *pointers, "--cloud")
    # "deleted" is what only this checkout's cache lacks.
    if lacking := [name for name, state in remote.items() if state != "deleted"]:
        raise BenchlockError(f"the DVC remote lacks {listed(lacking, 3)}: type `dvc push`")


def _status(home: Path, *arguments: str) -> dict[str, object]:
    command = [sys.executable, "-P", "-m", "dvc", "status", "--json", *arguments]
    done = subprocess.run(
        command,
        cwd=home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        cause = next((line for line in done.stderr.splitlines() if "ERROR" in line), "it failed")
        raise BenchlockError(f"DVC could not tell whether its remote has the record: {cause}")
    return dict(json.loads(done.stdout))
