"""What a task may ask for and not get."""

import re
from collections.abc import Iterator

from benchlock.suites.harbor.task import DOCKERFILE, VERIFIER, TaskFolder

_COMPOSE = {f"environment/docker-compose.{ending}" for ending in ("yaml", "yml")}


def refusal(task: TaskFolder) -> str | None:
    """Why Benchlock cannot run the task on any engine."""
    if features := list(_unsupported(task)):
        return f"{task.id} needs {' and '.join(features)}, which Benchlock does not support"
    if VERIFIER not in task.files:
        return f"{task.id} has no {VERIFIER}"
    if DOCKERFILE not in task.files and not task.manifest.environment.docker_image:
        return f"{task.id} has neither {DOCKERFILE} nor a docker_image"
    return None


def _unsupported(task: TaskFolder) -> Iterator[str]:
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
        "a prior trajectory": "trajectory.json" in task.files,
        "a network allowlist": "allowlist" in manifest.network_modes,
        "a network in one phase only": manifest.network_modes == {"public", "no-network"},
        "a user other than the image's": {manifest.agent.user, verifier.user}
        - {None, *_names_of_image_user(task)},
    }
    return (name for name, needed in features.items() if needed)


def _names_of_image_user(task: TaskFolder) -> list[str]:
    dockerfile = task.text(DOCKERFILE) if DOCKERFILE in task.files else ""
    return re.findall(r"(?im)^\s*USER\s+([^\s:]+)", dockerfile)[-1:] or ["root", "0"]
