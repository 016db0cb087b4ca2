"""The Docker and Podman engines: one container per trial, and an `exec` per command."""

import csv
import io
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, suppress
from typing import IO

from benchlock.sandbox.base import SandboxError
from benchlock.sandbox.images import DEFAULT_IMAGE, ask_engine, resolved
from benchlock.sandbox.init_process import INIT_SCRIPT, InitProcess, IsolatedSandbox
from benchlock.sandbox.listening import listen_through
from benchlock.sandbox.mounts import masks, requested_mounts
from benchlock.sandbox.process import cause_in
from benchlock.sandbox.settings import Layout, SandboxSettings

START_TIMEOUT_S = 600  # starting may include pulling the image
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY")
MAKE_FOLDERS = 'for folder; do [ -d "$folder" ] || mkdir -p -m 777 "$folder" || exit; done'
# An engine stops reading when a command ends, and a job in the background would die at its next
# line of output. So if any process is left, readers take over once the engine has had its share.
# The trap keeps the command's status where those processes leave no room to start a reader.
KEEP_READING = """
"$@"; trap "exit $?" EXIT
exec 3</proc/self/fd/1 4</proc/self/fd/2 >/dev/null 2>&1
kill -0 -1 && for pipe in 3 4; do (sleep 5; exec cat <&"$pipe") & done
"""


class Container(IsolatedSandbox):
    _system_is_writable = True

    def __init__(self, engine: str, settings: SandboxSettings, layout: Layout) -> None:
        super().__init__(settings, layout)
        self._engine = engine
        self._name = f"benchlock-{uuid.uuid4().hex}"

    def start(self, cleanup: ExitStack) -> None:
        image = resolved(self._engine, self._layout.image or self._settings.image or DEFAULT_IMAGE)
        folders = ["bash", self.workdir, *self._layout.writable]
        # An `exec` is slow, so the first process makes the folders if it is root.
        script = f'[ "$UID" = 0 ] && ({MAKE_FOLDERS}) && set --{INIT_SCRIPT}'
        run = [self._engine, "run", *self._options(), "--", image, "-c", script, *folders]
        # When memory runs out, Podman leaves a file named `oom` in the folder it was started from.
        self._scratch = cleanup.enter_context(
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        )
        self._init_process = InitProcess(run, self._host_env, cwd=self._scratch)
        cleanup.callback(self._close)
        if not self._init_process.await_start(f"{image} in {self._engine}", START_TIMEOUT_S):
            return
        # As root, because the image's own user may not be allowed to.
        make = ["bash", "-c", MAKE_FOLDERS, *folders]
        made = ask_engine(self._engine, "exec", "--user=0", self._name, *make)
        if made.returncode != 0:
            raise SandboxError(f"{self._engine} cannot prepare {image}: {cause_in(made.stderr)}")

    def listen(self) -> socket.socket:
        if self._settings.network:
            return super().listen()
        # In a container of its own, as the task's image may have no Python.
        run = [self._engine, "run", "--rm", f"--network=container:{self._name}"]
        return listen_through(
            lambda folder: [
                *run,
                _mount("type=bind", f"source={folder}", f"target={folder}"),
                *("--security-opt=label=disable", "--entrypoint=python3"),
                resolved(self._engine, DEFAULT_IMAGE),
            ]
        )

    def _options(self) -> list[str]:
        settings = self._settings
        options = [
            *("--rm", "--interactive", f"--name={self._name}", "--hostname=sandbox"),
            *("--entrypoint=bash", "--workdir=/", "--log-driver=none", "--no-healthcheck"),
            "--init=false",  # our own script must be the first process
            "--security-opt=no-new-privileges",
            "--cap-drop=NET_RAW",
            f"--network={'host' if settings.network else 'none'}",
            f"--memory={settings.memory_mb}m",
            f"--memory-swap={settings.memory_mb}m",
            f"--pids-limit={settings.max_processes}",
        ]
        empty = ["type=tmpfs", "ro"]
        if self._engine == "podman":
            # Podman would pass on the host's proxy variables, and copy what a tmpfs covers into it.
            options.append("--http-proxy=false")
            empty.append("notmpcopyup")
        else:
            # Docker fills in each that is not given from its own settings, passwords included.
            options += (f"--env={name}=" for each in _PROXIES for name in (each, each.lower()))
        mounts = requested_mounts(settings, self._layout)
        covered = masks(mounts, self._layout)
        for inside in sorted({*mounts, *covered}):
            if inside in covered:
                options.append(_mount(*empty, f"target={inside}"))
            else:
                source = f"source={mounts[inside].resolve()}"
                options.append(_mount("type=bind", "ro", source, f"target={inside}"))
        return options

    def _spawn(self, argv: list[str], stdin: IO[bytes]) -> subprocess.Popen[bytes]:
        enter = [self._engine, "exec", "--interactive", self._name]
        return subprocess.Popen(
            [*enter, "bash", "-c", KEEP_READING, "bash", *argv],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self._scratch,
            env=self._host_env,
            start_new_session=True,
        )

    def _close(self) -> None:
        self._init_process.close()
        # That ends the container, unless a command has tampered with its first process.
        if not self._init_process.has_ended_well:
            with suppress(SandboxError):
                ask_engine(self._engine, "rm", "--force", self._name)


def _mount(*fields: str) -> str:
    """The engines read this option as a CSV row, so a path may hold a comma."""
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(fields)
    return f"--mount={row.getvalue()}"
