"""One experiment's folder under data/. Whatever is read from it is checked against its hash."""

from collections.abc import Iterator
from glob import glob
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc

from benchlock.core.console import note
from benchlock.core.documents import read_text
from benchlock.core.errors import DamagedError
from benchlock.core.files import shown, writable, write_file
from benchlock.core.hashing import short
from benchlock.core.project import Project
from benchlock.store.derived import CHECKS, FILES
from benchlock.store.history import Amendment, History, Step
from benchlock.store.labels import LabelFile
from benchlock.store.parquet import Filter, TableFormat, rows_of
from benchlock.store.plan import Plan, scenarios_name
from benchlock.store.records import (
    ANSWERED,
    BODIES,
    RECORDS,
    SAID,
    hash_apart_from_messages,
    read_segment,
)
from benchlock.store.runs import PLANNED, Publication, Run
from benchlock.store.scenarios import Scenarios

PLAN_FILE = "plan.json"
RUN_FILE = "run.json"
RESULTS_FILE = "results.json"
REPORT_FILE = "report.md"
METRICS_FILE = "metrics.json"
PLOT_FILE = "scores.csv"
SITE_FOLDER = "site"


# Once written these never change, so two copies of an experiment merge by union.
_PERMANENT = (
    "scenarios/*.parquet",
    "plans/*.json",
    "amendments/*.json",
    f"runs/*/*/{RUN_FILE}",
    "runs/*/*/*.parquet",
    "published/*.json",
    "labels/*.json",
)


def plan_file(plan_hash: str) -> str:
    return f"plans/{short(plan_hash)}.json"


def restoring_order(name: str) -> int:
    """Each file comes after those that it refers to, so a kill in between leaves a sound folder."""
    return next(
        (rank for rank, each in enumerate(_PERMANENT) if PurePosixPath(name).match(each)), -1
    )


class Store:
    def __init__(self, project: Project, experiment: str, merging: bool = False) -> None:
        """`folder` holds the record. What is rebuilt from it goes to `output`, mostly the same.

        Amendments made apart in two branches are refused, unless the caller is `merging` them.
        """
        self.project = project
        self.experiment = experiment
        self.folder = project.home / "data" / experiment
        self.output = project.root / "data" / experiment
        self.derived = writable(self.output / "derived")
        self._merging = merging
        self._runs: dict[str, Run] = {}
        self._plans: dict[str, Plan] = {}
        self._scenarios: dict[str, Scenarios] = {}
        self._written: set[Path] = set()

    def table(self, derived: TableFormat) -> Path:
        return self.derived / FILES[derived]

    def read(self, derived: TableFormat, *columns: str, where: Filter | None = None) -> pa.Table:
        return derived.read(self.table(derived), *columns, where=where)

    def failed_checks(self, *columns: str) -> pa.Table:
        return self.read(CHECKS, *columns, "passed", where=lambda rows: pc.invert(rows["passed"]))

    def permanent_files(self) -> list[str]:
        found = (_matching(self.folder, pattern) for pattern in _PERMANENT)
        return [name for names in found for name in names]

    def path_of(self, name: str) -> Path:
        """Names also come from shared ledgers, so none may lead out of the folder."""
        if restoring_order(name) < 0 or ".." in PurePosixPath(name).parts or name.startswith("/"):
            raise DamagedError(f"{name!r} is not the name of an experiment's file")
        return self.folder / name

    def hide_if_gated(self, plan: Plan) -> None:
        if not plan.gated:
            return
        # `dvc add` writes rules of its own there. To empty the file is to commit the record.
        path = self.folder / ".gitignore"
        rules = read_text(path).splitlines() if path.exists() else []
        if "*" not in rules and (any(rules) or not path.exists()):
            write_file(path, "\n".join([*rules, "*\n"]))
            note(f"{plan.gated[0]} is gated or private, so git ignores {shown(self.folder)}.")

    def gated(self) -> list[str]:
        """The gated data sets of all its plans, those of drafts too."""
        plans = (self.plan(path.stem) for path in self.folder.glob("plans/*.json"))
        return sorted({name for plan in plans for name in plan.gated})

    def add_plan(self, plan: Plan, scenarios: Scenarios) -> None:
        self.hide_if_gated(plan)
        if not (path := self.folder / "scenarios" / plan.scenarios_name).exists():
            scenarios.write(path)
            self._scenarios[plan.scenarios_name] = scenarios
            self._written.add(path)
        if not (path := self.folder / plan_file(plan.hash)).exists():
            plan.write(path)

    def plan(self, plan_hash: str) -> Plan:
        if plan_hash not in self._plans:
            path = self.folder / plan_file(plan_hash)
            plan = Plan.read(path)
            _require(plan.hash.startswith(plan_hash), path, "it holds another plan")
            self._plans[plan_hash] = plan
        return self._plans[plan_hash]

    def scenarios(self, plan: Plan, is_checked: bool = False) -> Scenarios:
        """`is_checked` says that their file is unchanged since it was held against the plan."""
        path = self.folder / "scenarios" / plan.scenarios_name
        if is_checked and plan.scenarios_name not in self._scenarios:
            self._scenarios[plan.scenarios_name] = Scenarios.read(path, is_checked)
        if plan.scenarios_name not in self._scenarios:
            found = Scenarios.read(path)
            _require(found.sent_hash == plan.request.scenarios, path, "a prompt or id differs")
            _require(found.labels_hash == plan.scoring.labels, path, "a label differs")
            self._scenarios[plan.scenarios_name] = found
        return self._scenarios[plan.scenarios_name]

    def history(self) -> History:
        if not (self.folder / PLAN_FILE).exists():
            return History()
        frozen = Plan.read(self.folder / PLAN_FILE)
        # By the hash of each link: its number, and the plan that it leads to.
        links, steps = {frozen.hash: (0, frozen)}, []
        for path in sorted(self.folder.glob("amendments/*.json")):
            amendment = Amendment.read(path)
            _require(path == self.folder / amendment.file, path, "it does not match its hash")
            if not links.keys() >= {amendment.previous, *amendment.merges}:
                raise DamagedError(
                    f"{shown(path)} breaks the chain: it follows an amendment that is missing, "
                    f"or another {PLAN_FILE}. Restore that from git"
                )
            number, before = links[amendment.previous]
            _require(amendment.number == number + 1, path, "it breaks the chain")
            steps.append(Step(amendment, before, self.plan(amendment.plan)))
            links[amendment.hash] = amendment.number, steps[-1].after
        history = History.of(frozen, steps)
        if history.unmerged and not self._merging:
            ends = history.amendments[-1], history.unmerged[0].amendment
            raise DamagedError(
                f"{self.experiment} was amended in two clones or branches at once "
                f"({ends[0].reason!r} and {ends[1].reason!r}). Make its files say what should "
                "stand, then keep both on record with `benchlock amend --merge --reason TEXT`"
            )
        return history

    def runs(self) -> list[Run]:
        """Oldest first."""
        runs = []
        for name in _matching(self.folder, "runs/*/*/"):
            if name not in self._runs and _matching(folder := self.folder / name, "[!.]*"):
                run = Run.read(folder / RUN_FILE)
                _require(
                    folder == self.folder / run.folder, folder / RUN_FILE, "its folder differs"
                )
                self._runs[name] = run
            runs += [self._runs[name]] if name in self._runs else []
        return sorted(runs, key=lambda run: (run.invocation, run.id))

    def is_bound(self) -> bool:
        """From the first planned call or, where there are only imports, the first amendment."""
        marks = f"runs/{PLANNED}/*/{RUN_FILE}", "amendments/*.json"
        return any(any(self.folder.glob(mark)) for mark in marks)

    def publications(self) -> list[Publication]:
        return [self._publication(path) for path in sorted(self.folder.glob("published/*.json"))]

    def _publication(self, path: Path) -> Publication:
        found = Publication.read(path)
        _require(path == self.folder / found.file, path, "it does not match its hash")
        # In format 1 the name covers only the digest's start. The bundle's own name has it all.
        for bundle in self.project.home.glob(f"bundles/{self.experiment}-{path.stem}*.zip"):
            _require(bundle.stem.endswith(found.bundle), path, "its bundle has another digest")
        return found

    def label_names(self) -> list[str]:
        return _matching(self.folder, "labels/*.json")

    def label_file(self, name: str) -> LabelFile:
        found = LabelFile.read(path := self.folder / name)
        _require(name == found.file, path, "it does not match its hash")
        return found

    def published(self) -> set[str]:
        """The runs that a bundle holds. They are never continued."""
        return {run_id for each in self.publications() for run_id in each.runs}

    def answers(self, run: Run) -> int:
        columns = (RECORDS.read(path, "status")["status"] for path in self.segment_paths(run))
        return sum(column.to_pylist().count(ANSWERED) for column in columns)

    def segment_names(self, run: Run) -> list[str]:
        return _matching(f"{self.folder}/{run.folder}", "*.parquet")

    def segment_paths(self, run: Run) -> list[Path]:
        return [self.folder / run.folder / name for name in self.segment_names(run)]

    def segments(self, run: Run) -> Iterator[pa.Table]:
        return (self.segment(run, path) for path in self.segment_paths(run))

    def segment(self, run: Run, path: Path) -> pa.Table:
        found = read_segment(path)
        is_whole = found.name_in(run.hash) == path.name
        _require(
            is_whole or self._lacks_only_withheld(run, path, found.table),
            path,
            "it does not match its hash",
        )
        rows = rows_of(found.altered, "scenario_id", "record_id", *BODIES, *SAID)
        for scenario_id, record_id, *bodies in rows:
            gone = self.history().withheld_records.get(f"{run.folder}/{path.name}", ())
            withheld = record_id in gone and all(body is None for body in bodies)
            _require(withheld, path, f"the reply to {scenario_id} does not match its hash")
        return found.table

    def _lacks_only_withheld(self, run: Run, path: Path, table: pa.Table) -> bool:
        history, name = self.history(), f"{run.folder}/{path.name}"
        stated = {
            each.messages[name].segment for each in history.withholdings if name in each.messages
        }
        return stated == {
            hash_apart_from_messages(run.hash, table, history.withheld_messages(name))
        }

    def check(self, name: str) -> None:
        """Raise DamagedError unless this permanent file is what its name says."""
        if (path := self.folder / name) in self._written:
            return
        if name.startswith("runs/") and path.suffix == ".parquet":
            self.segment(Run.read(path.with_name(RUN_FILE)), path)
        elif name.startswith("runs/"):
            _require(path.parent == self.folder / Run.read(path).folder, path, "its folder differs")
        elif name.startswith("plans/"):
            self.scenarios(self.plan(path.stem))
        elif name.startswith("scenarios/"):
            found = Scenarios.read(path)
            _require(
                scenarios_name(found.sent_hash, found.labels_hash) == path.name,
                path,
                "a scenario differs",
            )
        elif name.startswith("amendments/"):
            self.history()
        elif name.startswith("labels/"):
            self.label_file(name)
        else:
            self._publication(path)


def _matching(folder: Path | str, pattern: str) -> list[str]:
    """Relative names, in order. Over a long history, `Path.glob` is several times slower."""
    return sorted(glob(pattern, root_dir=folder, include_hidden=True))  # noqa: PTH207


def _require(holds: bool, path: Path, fault: str) -> None:
    if not holds:
        raise DamagedError(f"{shown(path)} was altered: {fault}")
