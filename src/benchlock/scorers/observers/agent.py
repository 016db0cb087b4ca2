"""What is recorded of an outside agent beside its turns."""

from dataclasses import dataclass, field

from benchlock.core.transcript import Finding


@dataclass(frozen=True)
class AgentReport:
    name: str
    version: str | None
    exit_code: int | None
    output: str
    """The end of what it printed."""
    refused: list[str]
    """Why the gateway turned requests down."""
    unseen: list[str]
    """What it does not tell the model of a command: `exit_code`, or `stderr` apart from stdout."""
    headers: list[str] = field(default_factory=list)
    """Those of its own that the gateway passed on, as `name: value`."""


AGENT: Finding[AgentReport] = Finding("agent", AgentReport)
SKILLS_READ: Finding[dict[str, bool]] = Finding("skills_read", dict[str, bool])
"""For each skill that the agent was given, whether its text reached the model."""
