"""Writing the site. The same results give the same bytes, since DVC and bundles hash them."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from benchlock.core.errors import DamagedError
from benchlock.core.hashing import digest
from benchlock.core.project import Project
from benchlock.report.dashboard.grid import write_grid
from benchlock.report.dashboard.overview import card, overview
from benchlock.report.dashboard.scripts import Scripts
from benchlock.report.dashboard.trials import write_trials
from benchlock.report.results import Results
from benchlock.report.scoring import descriptions
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import RESULTS_FILE, SITE_FOLDER, Store

_PACKAGE = Path(__file__).parent


def write_site(
    snapshot: Snapshot,
    results: Results,
    folder: Path,
    is_whole: bool = True,
    project: Project | None = None,
) -> Path:
    """One experiment's site, from its derived tables. Returns the page to open.

    Unless it `is_whole`, it lacks the texts of scenarios that are long. `project` holds the
    suite's files, where the snapshot is of a copy of the record.
    """
    scripts = Scripts(_lay_out(folder, "experiment.html"), digest(results.stored()))
    write_grid(snapshot, write_trials(snapshot, results, scripts), scripts, is_whole)
    about = descriptions(project or snapshot.store.project, results.experiment)
    scripts.write("overview", overview(snapshot, results) | {"descriptions": about})
    return folder / "index.html"


def write_home(sites: Mapping[Path, Results], folder: Path) -> Path:
    """A page that lists experiments, each given under its own page."""
    cards = [
        card(results) | {"url": quote(Path(os.path.relpath(page, folder)).as_posix())}
        for page, results in sites.items()
    ]
    folder.mkdir(parents=True, exist_ok=True)
    # Experiments that end at the same moment all rewrite this page.
    with FileLock(folder / ".writing"):
        Scripts(_lay_out(folder, "home.html"), digest(cards)).write("home", {"experiments": cards})
    return folder / "index.html"


def refresh_home(project: Project) -> None:
    """Keeps the list of experiments current, once `benchlock view` has made one."""
    folder, sites = project.root / project.state.name / "dashboard", {}
    if not folder.exists():
        return
    for name in project.recorded_experiments():
        derived = Store(project, name).derived
        if (page := derived / SITE_FOLDER / "index.html").exists():
            # One experiment's damaged results must not fail another's run.
            with suppress(DamagedError):
                sites[page] = Results.read(derived / RESULTS_FILE)
    write_home(sites, folder)


def _lay_out(folder: Path, page: str) -> Path:
    """Returns the empty folder for data. An old shard could hold a reply since withheld."""
    for name in ("assets", "data"):
        if (folder / name).exists():
            shutil.rmtree(folder / name)
    (folder / "data").mkdir(parents=True)
    for source in (_PACKAGE / "assets").rglob("*.*"):
        # Not copytree, which would keep the modes of a read-only installation.
        target = folder / source.relative_to(_PACKAGE)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    shutil.copyfile(_PACKAGE / "pages" / page, folder / "index.html")
    return folder / "data"
