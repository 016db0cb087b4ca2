"""What the repository publishes. These are also the stored files that every release must open."""

import pytest
from support.workspace import REPOSITORY, Workspace

EXPERIMENTS = sorted(path.parent.name for path in REPOSITORY.glob("data/*/plan.json"))


@pytest.fixture
def clone(tmp_path):
    workspace = Workspace(tmp_path / "outer", None)
    workspace.shell("git", "clone", "--quiet", REPOSITORY, tmp_path / "clone")
    workspace.root = tmp_path / "clone"
    return workspace


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_each_experiment_verifies(clone, experiment):
    assert "verified" in clone.run("verify", f"experiment={experiment}").out


def test_a_fresh_clone_rebuilds_its_result_and_stays_clean(clone):
    printed = clone.shell("dvc", "repro").out
    for stage in ("parse", "score", "report"):
        assert f"Running stage '{stage}'" in printed
    assert "Planned runs" in printed
    assert clone.shell("git", "status", "--porcelain").out == ""
