"""What a scenario freezes about the place where an agent works."""

from pydantic import BaseModel, ConfigDict


class Task(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    max_turns: int = 1
    repeats: int | None = None
    """In place of the experiment's."""
    help: dict[str, str] = {}
    """By help mode, what the system prompt adds."""


class ToolTask(Task):
    """A task of a cli-bench suite."""

    program: str
    workdir: str = ""
    scaffold: str | None = None
    """The hash of the files that the working folder starts with."""
    redaction: str = ""
    """The hash of the rules for secrets, as a pattern may spell out the one that it hides."""
    env: dict[str, str] = {}
    setup: list[str] = []
    oracle: list[str] | None = None
    inspect: dict[str, list[str]] = {}
    """The paths and commands that the assertions need observed."""


class HarborTask(Task):
    name: str
    digest: str
    keep_processes: bool | None = None
    """None leaves it to the scorer's version and the task's rules."""
