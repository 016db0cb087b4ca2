"""What a command cannot do. Sandboxes are shared within a test, because containers start slowly."""

import select
import socket
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from benchlock.sandbox import Layout, SandboxError, WreckedSandboxError


@pytest.fixture
def sleeper():
    """A command that leaves a child behind, and a way to look for that child from the host."""
    name = f"sleeper-{uuid.uuid4().hex}"

    def alive():
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if file.read_bytes().startswith(name.encode()):
                    return True
        return False

    return f"setsid bash -c 'exec -a {name} sleep 120' &", alive


def eventually(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def connect(server):
    return f"echo hello >/dev/tcp/127.0.0.1/{server.getsockname()[1]}"


def test_the_host_is_out_of_reach(sandbox, write, tmp_path, monkeypatch, listener):
    secret = write("secret", "host-secret")
    monkeypatch.setenv("TEST_KEY", "host-secret")
    with sandbox() as box:
        seen = box.run(
            f"cat {secret}; env; cat /proc/[0-9]*/environ; ln -s {secret} link; "
            f"mkdir -p {tmp_path}; echo changed >{tmp_path}/planted; {connect(listener)}"
        )
        assert "PATH=" in seen.stdout
        assert "host-secret" not in seen.stdout
        assert "Connection refused" in seen.stderr
        assert box.read("link", 100) is None
        assert not box.exists("link")
        assert box.snapshot(".") == {}
    assert not (tmp_path / "planted").exists()
    assert select.select([listener], [], [], 0)[0] == []


def test_settings_open_what_they_name(sandbox, write, tmp_path, monkeypatch, listener):
    shared = write("a, b/file", "shared ", mode=0o666)
    monkeypatch.setenv("TEST_KEY", "passed")
    mounts = [str(shared.parent), f"{shared.parent}:/data"]
    with sandbox(network=True, mounts=mounts, pass_env=["TEST_KEY", "TEST_UNSET"]) as box:
        seen = box.run(
            f"cat '{shared}' /data/file; echo $TEST_KEY; {connect(listener)}; echo x >/data/file"
        )
    assert seen.stdout == "shared shared passed\n"
    assert "Read-only file system" in seen.stderr
    assert shared.read_text() == "shared "
    with listener.accept()[0] as connection:
        assert connection.recv(100) == b"hello\n"


def test_a_hidden_folder_shows_only_what_is_mounted_in_it(sandbox, write, tmp_path):
    write("beside", "beside ")
    write("project/labels", "labels ")
    venv = write("project/.venv/tool", "tool ").parent
    layout = Layout(read_only=[tmp_path, venv], hidden=[venv.parent])
    with sandbox(layout, mounts=[f"{tmp_path}:/again"]) as box:
        seen = box.run(f"find {tmp_path} /again -type f | sort | xargs cat")
    assert seen.stdout == "beside beside tool "


def test_output_and_time_are_bounded(sandbox, sleeper):
    command, alive = sleeper
    with sandbox(max_output_bytes=1000) as box:
        long = box.run("seq 100000; exit 3")
        assert (len(long.stdout), long.truncated, long.exit_code) == (1000, True, 3)
        endless = box.run("yes")
        assert (endless.stdout, endless.truncated) == ("y\n" * 500, True)
        assert endless.exit_code != 0
        box.run(command)
        assert eventually(alive)
        slow = box.run("sleep 120", timeout_s=0.5)
        assert (slow.timed_out, slow.exit_code) == (True, None)
        assert eventually(lambda: not alive())
        assert box.run("echo usable").stdout == "usable\n"


BURST = """
for (1..200) {
    my $child = fork;
    last unless defined $child;
    if (!$child) { sleep 60; exit }
    $started++;
}
print $started;
"""


@pytest.mark.needs("perl")
def test_memory_disk_and_processes_are_bounded(sandbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with sandbox(memory_mb=64, disk_mb=2, max_processes=32) as box:
        hog = box.run("""perl -e '$n = shift; $text = "x" x $n; print "held"' 300000000""")
        assert hog.exit_code != 0
        assert hog.stdout == ""
        size = box.run("head -c 10000000 /dev/zero >big; stat -c %s big")
        assert int(size.stdout) == 2 << 20
        burst = box.run(f"perl -e '{BURST}'")
        assert 20 < int(burst.stdout) < 32
        assert burst.exit_code == 0
        assert box.exists("big")
    assert list(tmp_path.iterdir()) == []


def test_children_live_until_stopped_or_closed(sandbox, sleeper):
    command, alive = sleeper
    with sandbox() as box:
        assert box.run(command).exit_code == 0
        assert eventually(alive)
        box.stop_processes()
        assert eventually(lambda: not alive())
        box.run(command)
        assert eventually(alive)
    assert not alive()


OWNER = """
import sys
from benchlock.sandbox import Layout, SandboxSettings, open_sandbox
engine, image, command = sys.argv[1:]
with open_sandbox(engine, SandboxSettings(image=image or None), Layout()) as box:
    box.run(command + " sleep 120")
"""


def test_nothing_outlives_a_killed_owner(engine, image, sleeper):
    command, alive = sleeper
    with subprocess.Popen([sys.executable, "-c", OWNER, engine, image or "", command]) as owner:
        try:
            assert eventually(alive)
        finally:
            owner.kill()
    assert eventually(lambda: not alive())


def test_a_command_cannot_pass_for_broken_infrastructure(sandbox):
    with sandbox() as box:
        assert box.run("echo 'Error: no such container' >&2; exit 125").exit_code == 125
        assert box.run("kill -KILL 1; kill -TERM 1; kill -KILL $$").exit_code == 137
        assert box.run("echo \0").exit_code == 126
        assert box.run("/bin/true " + "x" * 140_000).exit_code == 126


@pytest.mark.parametrize("engine", ["podman"])
def test_a_container_ruined_by_a_command_is_told_apart(sandbox):
    with sandbox() as box:
        box.run("rm /usr/bin/bash")
        assert box.run("true").exit_code == 126
        with pytest.raises(WreckedSandboxError):
            box.reset("/tests")


@pytest.mark.parametrize("engine", ["podman"])
def test_a_container_removed_from_outside_is_an_error(sandbox):
    with sandbox() as box:
        box.run("true")
        subprocess.run(["podman", "kill", box._name], check=True, capture_output=True)
        with pytest.raises(SandboxError) as raised:
            box.run("true")
    assert raised.type is SandboxError


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("engine", ["bubblewrap"])
class TestBubblewrap:
    def test_commands_have_no_privileges(self, sandbox):
        with sandbox() as box:
            status = box.run("grep -E '^(Cap|NoNewPrivs)' /proc/self/status | cut -f2").stdout
            assert [int(value, 16) for value in status.split()] == [0, 0, 0, 0, 0, 1]
            assert box.run("cat /proc/self/uid_map").stdout.split()[1] != "0"
            assert box.run("unshare --user true").exit_code != 0
            for path in ["/", "/usr", "/etc", "/dev", "/proc/sys/kernel/core_pattern"]:
                assert box.run(f"test -w {path}").exit_code == 1
            assert not box.exists("/etc/shadow")

    def test_many_small_files_fill_only_their_own_folder(self, sandbox):
        with sandbox(disk_mb=1) as box:
            filled = box.run("for n in {1..20}; do head -c 100000 /dev/zero >$n; done")
            assert "No space left" in filled.stderr
            assert box.run("echo room >/tmp/file").exit_code == 0

    def test_sandboxes_are_apart_and_outlive_their_threads(self, sandbox):
        def start(number):
            box = stack.enter_context(sandbox())
            box.run(f"touch /tmp/{number}")
            return box

        with ExitStack() as stack:
            with ThreadPoolExecutor(8) as pool:
                boxes = list(pool.map(start, range(8)))
            assert [box.run("ls /tmp").stdout for box in boxes] == [f"{n}\n" for n in range(8)]
