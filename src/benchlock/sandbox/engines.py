"""Choosing an engine that works on this machine, and opening a sandbox with it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from benchlock.core.errors import BenchlockError
from benchlock.core.protocols import CommandResult
from benchlock.sandbox.base import Sandbox, SandboxError
from benchlock.sandbox.bubblewrap import Bubblewrap
from benchlock.sandbox.container import Container
from benchlock.sandbox.host import Host
from benchlock.sandbox.images import DEFAULT_IMAGE, ask_engine, has_image
from benchlock.sandbox.process import cause_in
from benchlock.sandbox.settings import Layout, SandboxSettings

CONTAINER_ENGINES = ["podman", "docker"]
# By engine: how a failure reads, and what to do about it. The first match wins.
_REMEDIES = {
    "bubblewrap": {
        "bwrap is not installed": "install bubblewrap (`apt install bubblewrap`)",
        "nsenter|setpriv": "install util-linux, for `nsenter` and `setpriv`",
        "Unknown option": "upgrade bubblewrap to 0.7.0 or later (Ubuntu 22.04's is too old)",
        "setuid mode": "use a `bwrap` that is not setuid",
        "uid map: Permission denied|RTM_NEW(ADDR|LINK)": (
            "let bubblewrap use user namespaces, which AppArmor restricts on Ubuntu 24.04 and "
            "later: give `bwrap` an AppArmor profile that allows `userns`, or lift the limit for "
            "all programs with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
        ),
        "": "allow unprivileged user namespaces, which bubblewrap needs",
    },
    "podman": {
        "Cannot run podman": "install Podman (`apt install podman`)",
        "": "see that `podman run` works",
    },
    "docker": {
        "Cannot run docker": "install and start Docker",
        "": "see that Docker has started and `docker run` works",
    },
}


def choose_engine(settings: SandboxSettings) -> str:
    """The first engine that the settings allow and that works here."""
    if settings.engine == "host":
        return "host"
    candidates: list[str] = [settings.engine]
    if settings.engine == "auto":
        candidates = CONTAINER_ENGINES if settings.image else ["bubblewrap", *CONTAINER_ENGINES]
    problems, remedies = [], []
    for engine in candidates:
        try:
            _try_out(engine, settings)
        except SandboxError as error:
            problems.append(said := str(error))
            known = _REMEDIES[engine]
            remedies.append(next(known[sign] for sign in known if re.search(sign, said)))
        else:
            return engine
    raise BenchlockError(
        f"No sandbox works here ({'; '.join(problems)}). To get one, {'; or '.join(remedies)}. "
        "`sandbox.engine=host` runs a model's commands unprotected."
    )


@contextmanager
def open_sandbox(engine: str, settings: SandboxSettings, layout: Layout) -> Iterator[Sandbox]:
    """A fresh sandbox, whose files and processes end with the block."""
    sandbox: Sandbox
    if engine in CONTAINER_ENGINES:
        sandbox = Container(engine, settings, layout)
    else:
        sandbox = {"bubblewrap": Bubblewrap, "host": Host}[engine](settings, layout)
    with ExitStack() as cleanup:
        try:
            sandbox.start(cleanup)
        except OSError as error:
            raise SandboxError(f"Cannot start {engine}: {error}") from error
        yield sandbox


def _try_out(engine: str, settings: SandboxSettings) -> None:
    if engine in CONTAINER_ENGINES:
        info = ask_engine(engine, "info")
        if info.returncode != 0:
            raise SandboxError(f"{engine} does not answer: {cause_in(info.stderr)}")
        if not has_image(engine, settings.image or DEFAULT_IMAGE):
            return  # a suite may bring its own images, so this one is not worth a download
    with open_sandbox(engine, settings, Layout()) as sandbox:
        result = sandbox.run("true", timeout_s=60)
    if result.exit_code != 0:
        raise SandboxError(f"{engine} cannot run a command: {cause_in(result.stderr.encode())}")


@dataclass(frozen=True)
class Sandboxes:
    """A fresh one for each command."""

    settings: SandboxSettings
    hidden: Sequence[Path]

    @cached_property
    def engine(self) -> str:
        return choose_engine(self.settings)

    def run(self, command: str, files: Mapping[str, str], timeout_s: float | None) -> CommandResult:
        with (
            TemporaryDirectory() as folder,
            open_sandbox(self.engine, self.settings, Layout(hidden=self.hidden)) as sandbox,
        ):
            for name, text in files.items():
                Path(folder, name).write_bytes(text.encode())
            sandbox.put(Path(folder), sandbox.workdir)
            return sandbox.run(command, timeout_s=timeout_s)
