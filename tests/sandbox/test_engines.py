import re
import shlex
import subprocess
import uuid

import pytest
from pydantic import ValidationError

from benchlock.core.errors import BenchlockError
from benchlock.sandbox import (
    Layout,
    SandboxError,
    SandboxSettings,
    build_image,
    choose_engine,
    image_workdir,
    open_sandbox,
)
from benchlock.sandbox.container import Container


@pytest.mark.parametrize(
    "settings",
    [
        {"netwrok": True},
        {"engine": "chroot"},
        {"mounts": ["/data:relative"]},
        {"mounts": ["/data:/data:rw"]},
        {"pass_env": ["KEY=value"]},
        {"memory_mb": 0},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        SandboxSettings(**settings)


def test_a_working_engine_is_accepted(engine, image):
    assert choose_engine(SandboxSettings(engine=engine, image=image)) == engine


def test_auto_never_falls_back_to_the_host(write, monkeypatch):
    broken = write("bin/podman", "#!/bin/sh\necho no machine >&2; exit 125", mode=0o755)
    monkeypatch.setenv("PATH", str(broken.parent))
    with pytest.raises(BenchlockError, match=r"no machine.*apt install bubblewrap"):
        choose_engine(SandboxSettings())
    assert choose_engine(SandboxSettings(engine="host")) == "host"


@pytest.fixture
def stand_in(write, monkeypatch):
    """Puts a script first on PATH, under a program's name."""

    def put(name, script):
        program = write(f"bin/{name}", f"#!/bin/sh\n{script}", mode=0o755)
        monkeypatch.setenv("PATH", str(program.parent), prepend=":")
        return program

    return put


DENIED = "docker: Error response from daemon: no such runtime"


@pytest.mark.parametrize(
    ("engine", "said", "expected"),
    [
        ("docker", f"{DENIED}\n\nRun 'docker run --help' for more information", DENIED),
        ("docker", f"Pulling\n{DENIED}.\nSee 'docker run --help'.", DENIED),
        ("docker", "unknown flag: --x\n\nUsage:  docker run\n\nRun 'docker run --help'", "--x"),
        ("docker", "ERROR: no daemon\nerrors pretty printing info", "no daemon"),
        ("podman", "Error: unknown flag: --x\nSee 'podman run --help'", "unknown flag"),
        ("podman", "Error: 2 errors occurred:\n\t* one\n\t* two", "occurred: * one * two"),
        ("bubblewrap", "bwrap: Unknown option --size", "0.7.0 or later"),
        ("bubblewrap", "bwrap: setting up uid map: Permission denied", "AppArmor"),
        ("bubblewrap", "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", "AppArmor"),
        ("bubblewrap", "bwrap: No permissions to create new namespace", "allow unprivileged"),
    ],
)
def test_an_engine_that_fails_to_start_is_given_its_cause(stand_in, engine, said, expected):
    script = f"case $1 in info|image|rm) exit;; esac\necho {shlex.quote(said)} >&2; exit 125"
    stand_in("bwrap" if engine == "bubblewrap" else engine, script)
    with pytest.raises(BenchlockError, match=re.escape(expected)) as refusal:
        choose_engine(SandboxSettings(engine=engine))
    assert not re.search("--help|install", str(refusal.value))


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("redis:7", "docker.io/library/redis:7"),
        ("redis@sha256:ab", "docker.io/library/redis@sha256:ab"),
        ("team/task:1.0", "docker.io/team/task:1.0"),
        ("ghcr.io/team/task", "ghcr.io/team/task"),
        ("localhost/task", "localhost/task"),
        ("registry:5000/task", "registry:5000/task"),
        ("here:1", "here:1"),
    ],
)
def test_podman_looks_for_an_image_where_docker_would(stand_in, image, expected):
    script = 'case "$*" in "image inspect -- here:1") exit;; esac\necho "Error: $*" >&2; exit 1'
    stand_in("podman", script)
    with pytest.raises(SandboxError, match=f"-- {re.escape(expected)}$"):
        image_workdir("podman", image)
    with (
        pytest.raises(SandboxError, match=f"-- {re.escape(expected)} -c"),
        open_sandbox("podman", SandboxSettings(image=image), Layout()),
    ):
        pass


def test_podman_is_given_the_base_images_that_name_no_registry(stand_in, write):
    log = write("log", "")
    stand_in("podman", f'[ $1 = pull ] && echo "$3" >>{log}\n[ $1 != image ]')
    lines = ["FROM --platform=x team/base AS first", "from os import sep", "FROM first"]
    lines += ["FROM scratch", "FROM ghcr.io/a/b", "FROM $BASE"]
    build_image("podman", write("context/Dockerfile", "\n".join(lines)).parent, 60)
    assert log.read_text() == "docker.io/team/base\n"


def test_an_image_is_built_once_per_content(podman, write):
    dockerfile = "FROM python:3.11-slim\nWORKDIR /app\nCOPY data .\nUSER nobody\n"
    dockerfile += f"RUN echo {uuid.uuid4()}"
    context = write("context/Dockerfile", dockerfile).parent
    write("context/data", "first")
    tag = build_image("podman", context, 120)
    try:
        assert image_workdir("podman", tag) == "/app"
        assert build_image("podman", context, 0) == tag  # no time to build again
        layout = Layout(workdir="/app", writable=["/logs"], image=tag)
        with open_sandbox("podman", SandboxSettings(), layout) as box:
            assert box.run("touch /logs/file && cat data && whoami").stdout == "firstnobody\n"
        assert subprocess.run(["podman", "container", "exists", box._name]).returncode == 1
        (context / "data").unlink()
        with pytest.raises(SandboxError, match="cannot build"):
            build_image("podman", context, 120)
    finally:
        subprocess.run(["podman", "rmi", tag], capture_output=True)


def test_docker_is_given_empty_proxies_so_that_it_copies_none_from_its_settings():
    options = Container("docker", SandboxSettings(), Layout())._options()
    assert {"--env=HTTPS_PROXY=", "--env=http_proxy=", "--env=ALL_PROXY="} <= set(options)
