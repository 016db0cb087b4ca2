"""The keys of task.toml that Benchlock acts on or refuses. As in Harbor, others are ignored."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

_MEGABYTES = {"G": 1024, "M": 1, "K": 1 / 1024}
_Size = Annotated[str, Field(pattern=r"^\d+(\.\d+)?[GMKgmk]$")]
"""As older tasks write it."""


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)


class Package(_Table):
    name: str | None = None


class _Phase(_Table):
    user: str | None = None
    network_mode: str | None = None


class Agent(_Phase):
    timeout_sec: PositiveFloat | None = None


class Verifier(_Phase):
    timeout_sec: PositiveFloat = 600
    env: dict[str, str] = {}
    environment_mode: str | None = None
    environment: dict[str, Any] | None = None
    collect: list[Any] = []


class Healthcheck(_Table):
    command: str
    interval_sec: float = 5
    timeout_sec: PositiveFloat = 30
    start_period_sec: float = 0
    retries: int = 3


class Environment(_Table):
    build_timeout_sec: PositiveFloat = 600
    docker_image: str | None = None
    os: str = "linux"
    memory_mb: PositiveInt | None = None
    storage_mb: PositiveInt | None = None
    memory: _Size | None = None
    storage: _Size | None = None
    gpus: int | None = None
    tpu: dict[str, Any] | None = None
    workdir: str | None = None
    env: dict[str, str] = {}
    skills_dir: str | None = None
    healthcheck: Healthcheck | None = None
    mcp_servers: list[Any] = []
    network_mode: str | None = None
    allow_internet: bool = True

    @property
    def limits(self) -> dict[str, int]:
        """Those that it states, by the names of the sandbox's settings."""
        sizes = {
            "memory_mb": self.memory_mb or _megabytes(self.memory),
            "disk_mb": self.storage_mb or _megabytes(self.storage),
        }
        return {name: size for name, size in sizes.items() if size}


def _megabytes(size: str | None) -> int | None:
    return int(float(size[:-1]) * _MEGABYTES[size[-1].upper()]) if size else None


class Solution(_Table):
    env: dict[str, str] = {}


class Manifest(_Table):
    task: Package = Package()
    metadata: dict[str, Any] = {}
    agent: Agent = Agent()
    verifier: Verifier = Verifier()
    environment: Environment = Environment()
    solution: Solution = Solution()
    steps: list[Any] = []

    @property
    def network_modes(self) -> set[str]:
        """The agent's and the verifier's."""
        usual = self.environment.network_mode or (
            "public" if self.environment.allow_internet else "no-network"
        )
        return {self.agent.network_mode or usual, self.verifier.network_mode or usual}
