"""What every engine does alike."""

import os
import pickle
from pathlib import Path

import pytest

from benchlock.core.errors import BenchlockError
from benchlock.sandbox import Layout, SandboxError, SandboxSettings, open_sandbox


@pytest.fixture(
    params=[pytest.param("bubblewrap", marks=pytest.mark.needs("bwrap")), "podman", "host"]
)
def engine(request):
    return request.param


def test_commands_share_files_but_no_shell_state(sandbox, write):
    tools = write("tools/greet", '#!/bin/sh\necho "$WHO $HOW"', mode=0o755).parent
    env = {"WHO": "it's\n$HOME", "HOW": "layout"}
    layout = Layout(workdir="/app", read_only=[tools], path=[str(tools)], env=env)
    with sandbox(pickle.loads(pickle.dumps(layout))) as box:
        first = box.run(
            r"echo 1 >a; echo 2 >~/b; echo 3 >${TMPDIR:-/tmp}/c; export LEFT=over; cd /; cat; "
            r"printf 'caf\xc3\xa9\xff\0'; echo warning >/dev/stderr; exit 7"
        )
        second = box.run("pwd; cat a ~/b ${TMPDIR:-/tmp}/c; greet; echo $LEFT", env={"HOW": "call"})
    assert (first.stdout, first.stderr, first.exit_code) == ("café\ufffd\ufffd", "warning\n", 7)
    assert not first.timed_out and not first.truncated
    assert second.stdout == f"{box.workdir}\n1\n2\n3\nit's\n$HOME call\n\n"


def test_put_replaces_what_was_left_or_linked(sandbox, write, tmp_path):
    source = write("source/deep/run.sh", "echo ran", mode=0o555).parent.parent
    (source / "out").symlink_to(write("secret", "host-secret"))
    (source / "deep").chmod(0o555)
    with sandbox(Layout(writable=["/logs"])) as box:
        box.run("mkdir keep; echo kept >keep/file; ln -s keep a; mkfifo b; touch .planted")
        box.put(source, "a/tests")
        seen = box.run("cd a/tests; ./deep/run.sh; echo 1 >deep/run.sh; echo 2 >deep/new")
        assert (seen.stdout, seen.stderr) == ("ran\n", "")
        assert box.read("b", 10) is None
        limits = {"absent": 9, ".planted": 9, "b": 9, "keep/file": 3, "keep": 9}
        assert box.read_all(limits) == {".planted": b"", "keep/file": b"kep"}
        assert box.snapshot(".") == {
            ".planted": b"",
            "a/tests/deep/new": b"2\n",
            "a/tests/deep/run.sh": b"1\n",
            "keep/file": b"kept\n",
        }
        box.run("chmod 0 keep a/tests .")
        box.put(source, box.workdir)
        assert box.snapshot(".") == {"deep/run.sh": b"echo ran"}
        assert box.read("out", 100) is None
        assert box.read(f"{box.workdir}/deep/run.sh", 4) == b"echo"
        box.reset("/logs/verifier")
        assert box.exists("/logs/verifier")
    (source / "deep").chmod(0o755)


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("engine", ["bubblewrap"])
class TestOneEngine:
    def test_a_snapshot_is_bounded(self, sandbox, monkeypatch):
        monkeypatch.setattr("benchlock.sandbox.files.SNAPSHOT_BYTES", 5000)
        with sandbox() as box:
            box.run("truncate -s 2M a; echo b >b; ln b ./-b; truncate -s 9K c; echo d >d")
            assert box.snapshot(".") == {"-b": b"b\n", "b": b"b\n"}
            assert box.snapshot("/absent") == {}

    def test_a_missing_mount_is_bad_input(self, sandbox, tmp_path):
        with (
            pytest.raises(BenchlockError, match=r"absent.*sandbox\.mounts") as raised,
            sandbox(mounts=[str(tmp_path / "absent")]),
        ):
            pass
        assert raised.type is BenchlockError

    def test_only_writable_folders_take_files(self, sandbox, tmp_path):
        with sandbox() as box, pytest.raises(SandboxError, match="/undeclared"):
            box.put(tmp_path, "/undeclared")


def test_the_host_engine_scrubs_and_tidies(monkeypatch, write):
    monkeypatch.setenv("TEST_KEY", "host-secret")
    outside = write("outside/file")
    with open_sandbox("host", SandboxSettings(), Layout()) as box:
        assert box.run("echo $TEST_KEY; touch made").stdout == "\n"
        assert Path(box.workdir, "made").exists()
        assert box.run("sleep 120", timeout_s=0.1).timed_out
        with pytest.raises(SandboxError, match="Refusing"):
            box.reset(os.fspath(outside.parent))
    assert outside.exists()
    assert not Path(box.workdir).exists()


def test_a_job_in_the_background_survives_its_own_output(sandbox):
    job = "until [ -e go ]; do sleep 0.05; done; seq 100000 && seq 9 >&2 && touch lived"
    with sandbox() as box:
        box.run(f"nohup bash -c '{job}' &")
        waited = box.run("touch go; until [ -e lived ]; do sleep 0.05; done", timeout_s=20)
    assert (waited.exit_code, waited.stdout) == (0, "")


def test_a_command_may_be_longer_than_an_argument(sandbox):
    with sandbox() as box:
        done = box.run(f"wc -c <<'EOF'\n{'é' * 200_000}\nEOF\nexit 3")
    assert (done.stdout, done.exit_code) == ("400001\n", 3)
