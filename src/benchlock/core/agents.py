"""What a plan freezes of an outside agent and its skills. docs/outside-agents.md has the keys."""

import base64
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from benchlock.core.documents import Typed

Api = Literal["openai", "openai-responses", "anthropic", "gemini"]

SKILL_FILE = "SKILL.md"


def _pattern(value: str) -> str:
    try:
        re.compile(value)
    except re.error as error:
        raise ValueError(f"it is no regular expression: {error}") from None
    return value


Pattern = Annotated[str, AfterValidator(_pattern)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Place = Annotated[str, Field(pattern=r"^[^\x00]*[^\x00/]$")]
"""In the sandbox: absolute, under `~/`, or relative to the working folder."""


class Shell(Typed):
    """How an agent's commands and their results appear in its calls."""

    tool: Pattern = r"(?i).*(bash|shell|exec|command|terminal).*"
    block: Pattern | None = None
    """For an agent that finds its commands in a reply's text. Group 1 is the command."""
    result: Pattern | None = None
    """With any of the groups `exit_code`, `signal`, `stdout`, `stderr`, and `output` for both."""
    quoted: bool = False
    """The streams are JSON strings."""
    omits_zero: bool = False
    """A result that matches and has no exit code is a success."""
    lenient: Pattern | None = None
    """Found in a command whose failure it may tell as a success."""
    closing: Pattern | None = None
    """A command that only tells the agent to stop."""

    @property
    def unseen(self) -> list[str]:
        groups = re.compile(self.result or "").groupindex
        return [name for name in ("exit_code", "stderr") if name not in groups]

    def is_lenient_with(self, command: str) -> bool:
        return bool(self.lenient and re.search(self.lenient, command, re.DOTALL))


class Agent(Typed):
    name: str
    api: Api | Annotated[list[Api], Field(min_length=1)]
    command: str
    npm: Annotated[str, Field(pattern=r"^(@[\w.-]+/)?\w[\w.-]*$")] | None = None
    pip: Annotated[str, Field(pattern=r"^\w[\w.-]*(\[[\w,.-]+\])?$")] | None = None
    version: str | None = None
    uses: list[str] = []
    """The other models that it may ask, such as one that plays the user."""
    programs: list[str] = []
    files: dict[Place, str] = {}
    env: dict[Variable, str] = {}
    skills_dir: Place | None = None
    shell: Shell | None = None
    timeout_s: PositiveFloat = 1800
    max_request_bytes: PositiveInt = 1_000_000

    @model_validator(mode="after")
    def _names_one_release(self) -> Self:
        if self.npm and self.pip:
            raise ValueError("give `npm` or `pip`, not both")
        # npm takes "1.2" for a range.
        exact = r"\d+\.\d+\.\d+([-+][\w.-]+)?" if self.npm else r"\d[\w.+!-]*"
        if (self.npm or self.pip) and not re.fullmatch(exact, self.version or ""):
            raise ValueError('version: give the one release to install, such as "1.2.3"')
        return self

    @property
    def apis(self) -> list[Api]:
        return self.api if isinstance(self.api, list) else [self.api]

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


class SkillFile(Typed):
    text: str = ""
    binary: str = ""
    """In base64, for a file that is not text."""
    executable: bool = False

    @property
    def data(self) -> bytes:
        return base64.b64decode(self.binary) or self.text.encode()
