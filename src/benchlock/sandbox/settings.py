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
    network: bool = False
    mounts: list[Annotated[str, Field(pattern=r"^[^:]+(:/[^:]+)?$")]] = []
    pass_env: list[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]] = []
    image: str | None = None
    command_timeout_s: PositiveFloat = 60
    max_output_bytes: PositiveInt = 65_536
    memory_mb: PositiveInt = 4096
    max_processes: PositiveInt = 512
    disk_mb: PositiveInt = 1024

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
