"""The site's files, and the command that opens them."""

import shutil
from unittest.mock import patch

from support.workspace import Workspace


def site_of(workspace):
    site = workspace.root / "data/sums/derived/site"
    files = (path for path in site.rglob("*") if path.is_file())
    return {path.relative_to(site).as_posix(): path.read_bytes() for path in files}


def test_a_clone_writes_the_same_bytes_and_calls_nothing(workspace, endpoint, tmp_path):
    workspace.doubling()
    workspace.run("run", "--yes")
    clone = Workspace(tmp_path / "elsewhere", endpoint)
    shutil.copytree(
        workspace.root / "data", clone.root / "data", ignore=shutil.ignore_patterns("derived")
    )
    clone.shell("benchlock", "view", "--no-open")
    assert site_of(clone) == site_of(workspace)
    assert {"index.html", "data/trials-0.js"} <= set(site_of(clone))
    assert endpoint.calls == 5


def test_view_opens_the_only_experiment_and_drops_old_shards(workspace):
    workspace.doubling()
    workspace.run("run", "--yes")
    stale = workspace.write("data/sums/derived/site/data/trials-7.js", "an old reply")
    page = workspace.root / "data/sums/derived/site/index.html"
    with patch("webbrowser.open") as opened:
        assert workspace.run("view", "--no-open").out == f"{page}\n"
        workspace.run("view")
    opened.assert_called_once_with(page.as_uri())
    assert not stale.exists()


def test_view_with_nothing_recorded_says_what_to_do(workspace):
    assert "`benchlock run` comes first" in workspace.run("view", status=2).err
