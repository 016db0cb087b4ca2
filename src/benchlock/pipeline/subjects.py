"""What can be seen of a thing under test beyond its frozen keys, and whether a run was of it."""

import hashlib
import time
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from benchlock.config import compose
from benchlock.config.schema import ModelConfig
from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import digest
from benchlock.core.wording import counted, listed
from benchlock.models.application import MOST_FILES, Application, Files
from benchlock.models.urls import is_loopback
from benchlock.pipeline.job import Job
from benchlock.pipeline.proposal import Proposal
from benchlock.runner.endpoint import base_url_of
from benchlock.store.plan import Plan, PlannedModel
from benchlock.store.runs import OTHER_FILES, OWN, Purpose, Run, Subject
from benchlock.store.stamps import state
from benchlock.suites import loading

_DIGITS = 12
# Untracked files are noted only so that committing them changes no subject.
_MOST_UNTRACKED_BYTES = 2**24
_WATCH_EVERY_S = 1
_BENCHMARK = (
    "conf/config.yaml conf/experiment conf/models conf/agents suites pins stages bundles "
    "dvc.yaml dvc.lock params.yaml dvc_plots .dvc .dvcignore .benchlock .env "
    ".gitignore .gitattributes data/.gitignore"
)


class PresentSubject:
    """One model of a job, as it stands now."""

    def __init__(self, job: Job, name: str, proposal: Proposal) -> None:
        self._tool = proposal.loaded(job).tool_build() if proposal.plan.request.tool else None
        self._job, self._name, self._model = job, name, job.model(name)
        self._planned = (proposal.references | proposal.plan.request.models)[name]
        self._used = {each: job.used(each) for each in self._planned.uses}
        function = self._model.function
        self._application = Application(job.project.root, function) if function else None
        self._watched_at = time.monotonic()

    @cached_property
    def seen(self) -> Subject:
        job, model = self._job, self._model
        moved = [OWN] * is_readdressed(job, self._name, model)
        moved += (x for x, now in self._used.items() if _is_moved(job.used(x, job.written), now))
        return Subject(
            address=address_of(model),
            tool=self._tool,
            files=self._by_key(self._hashes),
            beside=self._by_key(_hashed(self._former_files())),
            uses={name: at for name, each in self._used.items() if (at := address_of(each))},
            readdressed=moved,
        )

    def recorded(self) -> Subject:
        """With what only reports and later runs need to know of it."""
        seen, candidates = self.seen, self._files.untracked[:MOST_FILES]
        small = (path for path in candidates if _size(path) <= _MOST_UNTRACKED_BYTES)
        added: dict[str, object] = {"beside": seen.beside | self._by_key(_hashed(small))}
        if OWN in seen.readdressed and is_loopback(url := base_url_of(self._model) or ""):
            added["port"] = urlsplit(url).port
        if self._job.bare:  # It has no file to tell an override from.
            added["readdressed"] = list(filter(seen.address_of, (OWN, *seen.uses)))
        return seen.model_copy(update=added)

    def change_since(self, run: Run, plan: Plan, names_files: bool = False) -> str | None:
        """What makes it another subject than that run's, if anything does.

        Only the terminal may be told files' names. A run's reason is published.
        """
        frozen = plan.request.models[run.model].source
        if self._application and not run.subject and (changes := self._changed_source(frozen)):
            return listed(changes, 2) if names_files else OTHER_FILES
        change = self.seen.change_since(run.seen, self._planned)
        is_named = names_files and change == OTHER_FILES
        return listed(self._changed_files(run.seen), 2) if is_named else change

    def change_meanwhile(self) -> str | None:
        """For a run under way. It looks at the files at most once a second."""
        if not self._application or time.monotonic() - self._watched_at < _WATCH_EVERY_S:
            return None
        now, self._watched_at = _hashed(self._hashes), time.monotonic()
        changed = (path for path in self._hashes if now.get(path) != self._hashes[path])
        return next((f"{self._application.name_of(path)} changed" for path in changed), None)

    @cached_property
    def _files(self) -> Files:
        app = self._application
        return app.files(self._model.depends, self._is_benchmark) if app else Files([], [], [])

    @cached_property
    def _hashes(self) -> dict[Path, str]:
        return _hashed(self._files.own)

    def _key(self, path: Path) -> str:
        """A name is hashed too, since a record is published and the application may not be."""
        assert self._application
        return digest(self._application.name_of(path))[:_DIGITS]

    def _by_key(self, hashes: dict[Path, str]) -> dict[str, str]:
        return dict(sorted((self._key(path), each) for path, each in hashes.items()))

    def _former_files(self) -> list[Path]:
        """Those that are still there and no longer count, as when `depends` has been narrowed."""
        rest = [*self._files.untracked, *self._files.others]
        runs = self._job.store.runs() if rest else ()
        keys = {key for run in runs if run.model == self._name for key in run.seen.files}
        return [path for path in rest if self._key(path) in keys]

    def _changed_files(self, then: Subject) -> list[str]:
        assert self._application
        keys, known = {*self.seen.changed_files(then)}, then.beside | then.files
        changes = [
            f"{self._application.name_of(path)} {'changed' if key in known else 'added'}"
            for path in self._hashes
            if (key := self._key(path)) in keys
        ]
        removed = len(keys) - len(changes)
        return changes + [f"{counted(removed, 'file')} removed"] * bool(removed)

    def _changed_source(self, frozen: dict[str, str]) -> list[str]:
        """A run of format 1 is known only by the imports that its plan holds."""
        assert self._application
        now = self._application.read_source()
        return [
            f"{name} changed"
            for name in sorted({*now, *frozen})
            if now.get(name) != frozen.get(name)
        ]

    @cached_property
    def _benchmark(self) -> set[Path]:
        assert self._application
        project = self._job.project
        names = {
            *compose.experiments(project),
            *project.recorded_experiments(),
            self._job.config.name,
        }
        records = (f"data/{name}{pointer}" for name in names for pointer in ("", ".dvc"))
        places = {project.root / name for name in (*_BENCHMARK.split(), *records)}
        found = (loading.find(project, each) for each in self._job.config.suites.values())
        for suite in filter(None, found):
            folder = suite if suite.is_dir() else suite.parent
            places.add(suite if self._application.file.is_relative_to(folder) else folder)
        return {place for place in places if not self._application.file.is_relative_to(place)}

    def _is_benchmark(self, path: Path) -> bool:
        return not self._benchmark.isdisjoint((path, *path.parents))


def address_of(model: ModelConfig) -> str | None:
    """A hash of where its calls go, as a gateway may route by headers too. None if unknown here."""
    if model.function or not (url := base_url_of(model)):
        return None
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].lower().replace("localhost", "127.0.0.1")
    return digest([host, parts.path.rstrip("/"), parts.query, model.headers])[:_DIGITS]


def is_readdressed(job: Job, name: str, model: ModelConfig) -> bool:
    try:
        written = job.model(name, job.written)
    except BenchlockError:  # Only overrides describe it.
        return not model.is_local
    return _is_moved(written, model)


def has_judged_elsewhere(job: Job, name: str, judge: PlannedModel) -> bool:
    """Whether the findings that this judge would share may be another model's."""
    store = job.store
    own = (
        run
        for run in store.runs()
        if (run.purpose, run.model) == (Purpose.OBSERVER, name)
        and run.seen.address  # An earlier release recorded none.
        and store.plan(run.plan).scoring.method.judges.get(name) == judge
    )
    first = next(filter(store.answers, own), None)
    return bool(first and Subject(address=address_of(job.judge(name))).moved(first.seen, judge))


def about_moved_judge(name: str) -> str:
    return (
        f"{name} has judged at another address, so this may be another model. If it "
        "is the same, give it a `revision` and, once the plan binds, record that with "
        "`benchlock amend --reason TEXT`. If not, put the address back and add the "
        "new one under another name, or try it with `benchlock run --draft`"
    )


def _is_moved(written: ModelConfig, now: ModelConfig) -> bool:
    keys = {"base_url", "base_url_env", "headers"}
    if now.is_local or written.model_dump(include=keys) == now.model_dump(include=keys):
        return False
    return address_of(now) is None or address_of(now) != address_of(written)


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _hashed(paths: Iterable[Path]) -> dict[Path, str]:
    return {path: _hash(path, state([path])) for path in paths if path.is_file()}


@lru_cache(maxsize=4 * MOST_FILES)
def _hash(path: Path, _state: str) -> str:
    """With the line ends that git would store, so that every checkout is one subject."""
    content = hashlib.sha256()
    with path.open(encoding="latin-1") as file:
        while piece := file.read(2**20):
            content.update(piece.encode("latin-1"))
    return content.hexdigest()[:_DIGITS]
