"""The bubblewrap engine: one set of namespaces per trial, which each command joins."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from benchlock.sandbox.base import SandboxError
from benchlock.sandbox.init_process import INIT_SCRIPT, InitProcess, IsolatedSandbox
from benchlock.sandbox.listening import listen_through
from benchlock.sandbox.mounts import SYSTEM_FOLDERS, SYSTEM_PATH, masks, requested_mounts, within
from benchlock.sandbox.settings import Layout, SandboxSettings

HOME = "/home/agent"
NOBODY = 65534
ETC = ["alternatives", "ld.so.cache", "os-release", "protocols", "services", "mime.types"]
ETC_FOR_NETWORK = [
    "resolv.conf",
    "hosts",
    "ssl/certs",
    "ssl/cert.pem",
    "pki/ca-trust",
    "pki/tls/certs",
]
OWN_ETC = {
    "passwd": f"root:x:0:0:Agent:{HOME}:/bin/bash\nnobody:x:{NOBODY}:{NOBODY}::/:/bin/false\n",
    "group": f"root:x:0:\nnogroup:x:{NOBODY}:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}
# Names under /proc/PID/ns, and nsenter's for them.
NAMESPACES = {
    "user": "user",
    "mnt": "mount",
    "pid": "pid",
    "ipc": "ipc",
    "uts": "uts",
    "net": "net",
}
DROP_CAPABILITIES = ["setpriv", "--no-new-privs", "--bounding-set=-all", "--inh-caps=-all"]

Step = tuple[Path, list[str]]  # a place inside, and the option that fills it


class Bubblewrap(IsolatedSandbox):
    def start(self, cleanup: ExitStack) -> None:
        launcher: list[str] = []
        steps = _file_system(self._settings, self._layout)
        if os.geteuid() == 0:
            launcher, steps = _as_nobody(steps)
        pid = self._start_despite_unmounts(launcher, steps, cleanup)
        # Joining by descriptor, since a process id could be reused by a process on the host.
        self._enter = [_program("nsenter")]
        if not launcher:
            self._enter.append("--preserve-credentials")
        for name, option in NAMESPACES.items():
            if name != "net" or not self._settings.network:
                descriptor = os.open(f"/proc/{pid}/ns/{name}", os.O_RDONLY)
                cleanup.callback(os.close, descriptor)
                self._enter.append(f"--{option}=/proc/{os.getpid()}/fd/{descriptor}")

    def listen(self) -> socket.socket:
        if self._settings.network:
            return super().listen()
        # Root needs no user namespace to join the network, and would be `nobody` in it.
        wanted = ("--net=",) if os.geteuid() == 0 else ("--net=", "--user=", "--preserve")
        options = [option for option in self._enter if option.startswith(wanted)]
        return listen_through(lambda _: [self._enter[0], *options, sys.executable])

    def _start_despite_unmounts(
        self, launcher: list[str], steps: list[Step], cleanup: ExitStack
    ) -> int:
        """Tries again if one of the host's mounts, such as a container's, vanishes at the start."""
        for _ in range(3):
            try:
                return self._start_init(launcher, steps, cleanup)
            except SandboxError as error:
                if "bind mount / on /" not in str(error):
                    raise
        return self._start_init(launcher, steps, cleanup)

    def _start_init(self, launcher: list[str], steps: list[Step], cleanup: ExitStack) -> int:
        with ExitStack() as pipes:
            info, info_end = _pipe(pipes)
            descriptors = [info_end.fileno()]
            argv = [*launcher, _program("bwrap"), "--info-fd", str(info_end.fileno())]
            argv += ["--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0", "--as-pid-1"]
            argv += ["--hostname", "sandbox", "--new-session", "--chdir", "/"]
            argv += ["--share-net"] if self._settings.network else []
            # Only the first process gets this capability, to forbid nested user namespaces.
            # It also shields that process: commands cannot trace one with more than they have.
            argv += ["--cap-drop", "ALL", "--cap-add", "CAP_SYS_RESOURCE"]
            for name, text in OWN_ETC.items():
                content, content_end = _pipe(pipes)
                with content_end:
                    content_end.write(text.encode())
                descriptors.append(content.fileno())
                argv += ["--perms", "0644", "--file", str(content.fileno()), f"/etc/{name}"]
            for place, option in steps:
                argv += [*option, str(place)]
            script = "echo 0 >/proc/sys/user/max_user_namespaces" + INIT_SCRIPT
            self._init_process = InitProcess(
                [*argv, "bash", "-c", script], {"PATH": SYSTEM_PATH}, descriptors
            )
            cleanup.callback(self._init_process.close)
            self._init_process.await_start("bubblewrap")
            return int(json.loads(os.read(info.fileno(), 4096))["child-pid"])

    def _limits(self) -> list[str]:
        return [
            *super()._limits(),
            # Limit data, not address space: Node, Go and Java reserve far more than they use.
            f"ulimit -d {self._settings.memory_mb * 1024}",
            f"ulimit -u {self._settings.max_processes}",
            "echo 1000 >/proc/self/oom_score_adj",
        ]

    def _spawn(self, argv: list[str], stdin: IO[bytes]) -> subprocess.Popen[bytes]:
        with ExitStack() as writers, ExitStack() as readers:
            (stdout, stdout_end), (stderr, stderr_end) = _pipe(readers), _pipe(readers)
            for end in (stdout_end, stderr_end):
                # Otherwise `nobody` could not open /dev/stdout or /dev/stderr.
                os.fchmod(writers.enter_context(end).fileno(), 0o622)
            process = subprocess.Popen(
                [*self._enter, *DROP_CAPABILITIES, *argv],
                stdin=stdin,
                stdout=stdout_end,
                stderr=stderr_end,
                env=_environment(self._layout),
                start_new_session=True,
            )
            process.stdout, process.stderr = stdout, stderr
            readers.pop_all()
            return process


def _environment(layout: Layout) -> dict[str, str]:
    env = {"PATH": SYSTEM_PATH, "HOME": HOME}
    # Python looks for what `pip install --user` installed under HOME, which has moved.
    user_base = Path.home() / ".local"
    if any(path.match(f"{user_base}/lib/python*/site-packages") for path in layout.read_only):
        env["PYTHONUSERBASE"] = str(user_base)
    return env


def _program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise SandboxError(f"{name} is not installed")


def _pipe(cleanup: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    read, write = os.pipe()
    reader, writer = os.fdopen(read, "rb"), os.fdopen(write, "wb")
    return cleanup.enter_context(reader), cleanup.enter_context(writer)


def _file_system(settings: SandboxSettings, layout: Layout) -> list[Step]:
    etc = [Path("/etc", name) for name in ETC + (ETC_FOR_NETWORK if settings.network else [])]
    links = {path: path.resolve() for path in SYSTEM_FOLDERS if path.is_symlink()}
    mounts = {path: path for path in SYSTEM_FOLDERS + etc if path.exists() and path not in links}
    for inside, source in sorted(requested_mounts(settings, layout).items()):
        if inside == source and source.is_symlink():
            # A program finds its own files by following the link that started it.
            if not within(inside, [*mounts, *links]):
                links[inside] = source.resolve()
            inside = source = source.resolve()
        if inside != source or not within(inside, links):
            mounts[inside] = source
    covered = masks(mounts, layout)
    writable = {
        Path(folder) for folder in ("/tmp", "/dev/shm", HOME, layout.workdir, *layout.writable)
    }
    steps: list[Step] = [(Path("/proc"), ["--proc"]), (Path("/dev"), ["--dev"])]
    steps += [(place, ["--symlink", str(target)]) for place, target in links.items()]
    steps += [
        (place, ["--ro-bind", str(source)])
        for place, source in mounts.items()
        if place not in covered
    ]
    steps += [(place, ["--tmpfs"]) for place in covered - writable]
    steps += [(place, ["--size", str(settings.disk_mb << 20), "--tmpfs"]) for place in writable]
    steps.sort(key=lambda step: step[0])
    sealed = [*(covered - writable), Path("/dev"), Path("/")]
    return steps + [(place, ["--remount-ro"]) for place in sealed]


def _as_nobody(steps: list[Step]) -> tuple[list[str], list[Step]]:
    """A launcher that gives up root, and the steps as they read after it.

    Even without capabilities, root is exempt from the process limit and may write to /proc/sys and
    change the host's device files. The launcher first binds each source within `nobody`'s reach.
    """
    launcher = [_program("bwrap"), "--dev-bind", "/", "/", "--tmpfs", "/tmp"]
    staged = []
    for number, (place, option) in enumerate(steps):
        if option[0] == "--ro-bind":
            stage = Path("/tmp", str(number))
            launcher += _stage(Path(option[1]), stage)
            option = ["--ro-bind", str(stage)]
        staged.append((place, option))
    user = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--inh-caps=-all"]
    return [*launcher, "--chdir", "/", "setpriv", *user], staged


def _stage(source: Path, stage: Path) -> list[str]:
    if not source.is_dir() or source.stat().st_mode & 0o005 == 0o005:
        return ["--ro-bind", str(source), str(stage)]
    # A private folder, such as a temporary one, was asked for by name: show what is in it.
    options = ["--dir", str(stage)]
    for entry in source.iterdir():
        option = ["--symlink", entry.readlink()] if entry.is_symlink() else ["--ro-bind", entry]
        options += [*map(str, option), str(stage / entry.name)]
    return options
