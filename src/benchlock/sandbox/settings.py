"""What a user allows a sandbox, and what a suite puts in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt


class SandboxSettings(BaseModel):
    """An experiment's `sandbox:` key."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    engine: Literal["auto", "bubblewrap", "docker", "podman", "host"] = "auto"
    """`auto` takes the first that works of bubblewrap, Podman and Docker, and skips bubblewrap if
    `image` is set. A run keeps to its engine. It is not frozen."""
    network: bool = False
    """Shares the host's network, loopback included."""
    mounts: list[Annotated[str, Field(pattern=r"^[^:]+(:/[^:]+)?$")]] = []
    """Host paths, read-only, as `host` or `host:inside`. A Unix socket in one can still be
    connected to. The plan holds only a hash of them."""
    pass_env: list[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]] = []
    """Names of host variables to pass on. Unset ones are left out."""
    image: str | None = None
    """For containers: by default `python:3.11-slim`, and a task's own wins. A name with no registry
    is a local image, or else Docker Hub's. It needs bash, coreutils, find and tar."""
    command_timeout_s: PositiveFloat = 60
    """A timeout kills every process in the sandbox. Files stay."""
    max_output_bytes: PositiveInt = 65_536
    """What is kept of each stream. A command that prints 64 MiB more is killed."""
    memory_mb: PositiveInt = 4096
    """For each process under bubblewrap, and in all in a container."""
    max_processes: PositiveInt = 512
    """Processes and threads, in all."""
    disk_mb: PositiveInt = 1024
    """For each writable folder under bubblewrap, and otherwise for each file."""

    def mounting(self, mounts: Sequence[str]) -> Self:
        return self.model_copy(update={"mounts": [*self.mounts, *mounts]})


@dataclass(frozen=True)
class Layout:
    """The folders and variables that a trial starts with."""

    workdir: str = "/workspace"
    writable: Sequence[str] = ()  # further empty folders inside
    read_only: Sequence[Path] = ()  # host paths, shown at the same place
    path: Sequence[str] = ()  # put in front of PATH
    env: Mapping[str, str] = field(default_factory=dict)
    image: str | None = None  # wins over the settings' image
    hidden: Sequence[Path] = ()  # host folders that stay unseen even under a mounted one
