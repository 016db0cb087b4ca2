"""Writing the site. The same results give the same bytes, since DVC and bundles hash them."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from benchlock.analysis.results import Results
from benchlock.report.dashboard.grid import write_grid
from benchlock.report.dashboard.overview import card, overview
from benchlock.report.dashboard.scripts import write_script
from benchlock.report.dashboard.trials import write_trials
from benchlock.store.snapshot import Snapshot

SITE_FOLDER = "site"

_PACKAGE = Path(__file__).parent


def write_site(snapshot: Snapshot, results: Results, folder: Path) -> Path:
    """One experiment's site, from its derived tables. Returns the page to open."""
    data = _lay_out(folder, "experiment.html")
    write_grid(snapshot, write_trials(snapshot, data), data)
    write_script(data, "overview", overview(results))
    return folder / "index.html"


def write_home(sites: Mapping[Path, Results], folder: Path) -> Path:
    """A page that lists experiments, each given under its own page."""
    cards = [
        card(results) | {"url": quote(Path(os.path.relpath(page, folder)).as_posix())}
        for page, results in sites.items()
    ]
    write_script(_lay_out(folder, "home.html"), "home", {"experiments": cards})
    return folder / "index.html"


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
