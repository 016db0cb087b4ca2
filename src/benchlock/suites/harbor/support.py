"""What a task may ask for and not get, and the host variables that it gets only on request."""

import os
import re
from collections.abc import Collection, Iterator, Mapping

from benchlock.errors import BenchlockError
from benchlock.suites.harbor.task import DOCKERFILE, VERIFIER, Task

_COMPOSE = {f"environment/docker-compose.{ending}" for ending in ("yaml", "yml")}
_HOST_VARIABLE = re.compile(r"\$\{(?P<name>[^}:]+)(?::-(?P<default>.*))?\}")


def refusal(task: Task) -> str | None:
    """Why Benchlock cannot run the task on any engine."""
    if features := list(_unsupported(task)):
        return f"{task.id} needs {' and '.join(features)}, which Benchlock does not support"
    if VERIFIER not in task.files:
        return f"{task.id} has no {VERIFIER}"
    if DOCKERFILE not in task.files and not task.manifest.environment.docker_image:
        return f"{task.id} has neither {DOCKERFILE} nor a docker_image"
    return None


def _unsupported(task: Task) -> Iterator[str]:
    manifest = task.manifest
    environment, verifier = manifest.environment, manifest.verifier
    features = {
        "Docker Compose": _COMPOSE.intersection(task.files),
        "a GPU": environment.gpus,
        "a TPU": environment.tpu,
        "several steps": manifest.steps,
        "Windows": environment.os.lower() == "windows",
        "a separate verifier container": verifier.environment_mode == "separate"
        or verifier.environment is not None,
        "verifier.collect": verifier.collect,
        "MCP servers": environment.mcp_servers,
        "a skills_dir": environment.skills_dir,
        "a prior trajectory": "trajectory.json" in task.files,
        "a network allowlist": "allowlist" in manifest.network_modes,
        "a network in one phase only": manifest.network_modes == {"public", "no-network"},
        "a user other than the image's": {manifest.agent.user, verifier.user}
        - {None, *_names_of_image_user(task)},
    }
    return (name for name, needed in features.items() if needed)


def _names_of_image_user(task: Task) -> list[str]:
    dockerfile = task.text(DOCKERFILE) if DOCKERFILE in task.files else ""
    return re.findall(r"(?im)^\s*USER\s+([^\s:]+)", dockerfile)[-1:] or ["root", "0"]


def host_variables(table: Mapping[str, str]) -> set[str]:
    return {match["name"] for value in table.values() if (match := _HOST_VARIABLE.fullmatch(value))}


def filled(task: Task, table: Mapping[str, str], allowed: Collection[str]) -> dict[str, str]:
    """An `env` table, with `${NAME}` taken from the host only where the user has allowed it."""

    def fill(value: str) -> str:
        if not (match := _HOST_VARIABLE.fullmatch(value)):
            return value
        name, default = match["name"], match["default"]
        if name in allowed and name in os.environ:
            return os.environ[name]
        if default is not None:
            return default
        remedy = "set it" if name in allowed else "to allow that, add it to sandbox.pass_env"
        raise BenchlockError(f"{task.id} asks for the host variable {name}: {remedy}")

    return {name: fill(value) for name, value in table.items()}
