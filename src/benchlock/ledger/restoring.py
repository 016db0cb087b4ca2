"""Which of the ledger's files a checkout should get back.

One ledger serves every branch and worktree. A file that only other commits hold is not lost, and
stays where it is, unless its replies would otherwise be bought again.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import TypeVar

from benchlock.core import git
from benchlock.core.documents import Document
from benchlock.core.errors import BenchlockError
from benchlock.store.history import Amendment
from benchlock.store.plan import Plan
from benchlock.store.runs import Publication, Purpose, Run, slot
from benchlock.store.store import RUN_FILE, Store, plan_file

Stored = TypeVar("Stored", bound=Document)


class Restorer:
    def __init__(self, store: Store, content: Callable[[str], bytes | None]) -> None:
        """`content` reads a file of the ledger."""
        self._store = store
        self._content = content

    @cached_property
    def elsewhere(self) -> set[str]:
        return git.committed_elsewhere(self._store.project.home, f"data/{self._store.experiment}")

    def amendments(self, missing: Collection[str]) -> Iterator[str]:
        """Lost amendments with their plans, but none that rests on another branch's files."""
        away: set[str] = set()
        for name in sorted(name for name in missing if name.startswith("amendments/")):
            amendment = self.read(Amendment, name)
            follows = away & {amendment.previous, *amendment.merges}
            if name in self.elsewhere or follows or self._any_away(amendment.replaced, missing):
                away.add(amendment.hash)
            else:
                yield from (*self.plan_files(amendment.plan), name)

    def runs(self, missing: Collection[str], claimed: Collection[str]) -> Iterator[str]:
        """The lost files of runs, and all files of those whose slots are `claimed`."""
        by_run = defaultdict(list)
        for name in missing:
            if name.startswith("runs/"):
                by_run[str(PurePosixPath(name).with_name(RUN_FILE))].append(name)
        for run_file, names in by_run.items():
            run = self.read(Run, run_file)
            plan = self.read(Plan, plan_file(run.plan))
            is_claimed = slot(run.purpose, run.model, run.condition, plan) in claimed
            if not is_claimed:
                is_away = run_file in names and run_file in self.elsewhere
                names = [] if is_away else [name for name in names if name not in self.elsewhere]
            if names and (amendment := self._lacking_amendment(plan, names, missing)):
                if not is_claimed or run.purpose is Purpose.OBSERVER:
                    continue
                raise BenchlockError(
                    f"{run.id} is paid for already, but rests on an amendment of another branch "
                    f"({amendment.reason!r}): merge that branch first"
                )
            yield from (*self.plan_files(run.plan), *names) if names else ()

    def publications(self, missing: Collection[str]) -> Iterator[str]:
        for name in missing:
            if name.startswith("published/") and name not in self.elsewhere:
                publication = self.read(Publication, name)
                if not self._any_away(publication.runs, missing):
                    yield name

    def labels(self, missing: Collection[str]) -> Iterator[str]:
        own = (name for name in missing if name.startswith("labels/"))
        return (name for name in own if name not in self.elsewhere)

    def plan_files(self, plan_hash: str) -> tuple[str, str]:
        plan = self.read(Plan, plan_file(plan_hash))
        return f"scenarios/{plan.scenarios_name}", plan_file(plan_hash)

    def read(self, kind: type[Stored], name: str) -> Stored:
        return kind.read(self._store.folder / name, self._content(name))

    def _any_away(self, run_ids: Collection[str], missing: Collection[str]) -> bool:
        away = (PurePosixPath(name) for name in missing if name in self.elsewhere)
        return any(path.parent.name in run_ids for path in away)

    def _lacking_amendment(
        self, plan: Plan, names: Collection[str], missing: Collection[str]
    ) -> Amendment | None:
        """A missing amendment without which the run's files could not be read or scored."""
        for name in (name for name in missing if name.startswith("amendments/")):
            amendment = self.read(Amendment, name)
            if any(segment in names for trial in amendment.withheld for segment in trial.records):
                return amendment
            amended = self.read(Plan, plan_file(amendment.plan))
            if amended.scores_like(plan) and self._store.history().version_of(plan) is None:
                return amendment
        return None
