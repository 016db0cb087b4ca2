"""What one command or clone knows of a batch, the next knows too."""

import pytest
from support.endpoint import completion
from support.teams import Clone

LEAVE = "execution.batch_wait_s=0"


@pytest.fixture
def workspace(tmp_path, endpoint):
    return Clone.start(tmp_path / "ours", endpoint)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_clone_collects_a_batch_that_was_out_at_the_commit(
    workspace, tmp_path, vendor, sums, provider
):
    sums(provider)
    vendor.holding = True
    workspace.run("grant", "--usd", 1)
    workspace.run("run", LEAVE, status=3)
    workspace.commit()

    clone = workspace.clone(tmp_path / "theirs")
    clone.read_all()
    assert "is still out" in clone.run("publish", status=2).err
    clone.run("grant", "--usd", 1)
    clone.run("run", LEAVE, status=3)
    clone.run("run", "execution.batch=false", status=3)
    vendor.holding = False
    for each in (clone, workspace):
        each.run("run")
        each.commit()
    assert "$0.00 of $1.00" in clone.run("grant").out

    workspace.merge(clone)
    workspace.run("run")
    workspace.run("verify")
    assert (vendor.sizes, sums.asked()) == ([6], [1, 2, 3, 4, 5, 6])
    assert (workspace.standing()["passed"], workspace.standing()["spend"]["calls"]) == (6, 6)


def test_a_lost_note_comes_back_and_an_outdated_one_goes(workspace, vendor, sums):
    sums()
    workspace.run("run", "--yes", LEAVE, status=3)
    [note] = workspace.root.glob("data/sums/batches/*")
    text = note.read_text()
    note.unlink()
    workspace.run("batches")
    assert note.read_text() == text
    workspace.run("run")
    assert not note.exists()

    note.write_text(text)
    assert "no batch out" in workspace.run("batches").err
    assert not note.exists()


def test_a_batchs_overrun_narrows_the_next_commands_batch(workspace, endpoint, vendor, sums):
    sums(size=20)
    endpoint.script = lambda _: reply
    reply = completion("2")
    reply.body["usage"]["completion_tokens"] = 100_000
    workspace.run("grant", "--calls", 1)
    workspace.run("run", status=3)
    workspace.run("grant", "--usd", 0.9)
    for _ in range(2):
        workspace.run("run", status=3)
        assert vendor.sizes == [1, 3]


def test_a_dry_run_leaves_out_the_trials_that_are_in_a_batch(workspace, vendor, sums):
    sums()
    vendor.holding = True
    workspace.run("grant", "--calls", 4)
    workspace.run("run", LEAVE, status=3)
    said = workspace.run("run", "--dry-run").out
    assert "Total: 2 calls" in said
    assert "waits for 4 trials" in said
