"""What a plan freezes of an outside agent and its skills."""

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
    """A pattern for the names of its shell tools, whose argument is `command` or `cmd`."""
    block: Pattern | None = None
    """A pattern, for an agent that finds its commands in a reply's text. Group 1 is the command."""
    result: Pattern | None = None
    """A pattern for what it tells the model of a command, with any of the groups `exit_code`,
    `signal`, `stdout`, `stderr`, and `output` for both."""
    quoted: bool = False
    """The streams in `result` are JSON strings."""
    omits_zero: bool = False
    """A result that matches, with no exit code, signal or mark of an error, is a success."""
    lenient: Pattern | None = None
    """A pattern for commands whose failure it may tell as a success."""
    closing: Pattern | None = None
    """A pattern for a command that only tells the agent to stop, and is left out."""

    @property
    def unseen(self) -> list[str]:
        groups = re.compile(self.result or "").groupindex
        return [name for name in ("exit_code", "stderr") if name not in groups]

    def is_lenient_with(self, command: str) -> bool:
        return bool(self.lenient and re.search(self.lenient, command, re.DOTALL))


class Agent(Typed):
    name: str
    """It is taken from the file's name."""
    api: Api | Annotated[list[Api], Field(min_length=1)]
    """The API that it speaks, or a list of them."""
    command: str
    """Run by bash in the working folder, with no standard input."""
    npm: Annotated[str, Field(pattern=r"^(@[\w.-]+/)?\w[\w.-]*$")] | None = None
    """The package that `benchlock install` fetches, to `$BENCHLOCK_AGENT/node_modules/.bin`."""
    pip: Annotated[str, Field(pattern=r"^\w[\w.-]*(\[[\w,.-]+\])?$")] | None = None
    """The same from PyPI, to `$BENCHLOCK_AGENT/bin`."""
    version: str | None = None
    """The one release to install, or that of its `programs`."""
    uses: list[str] = []
    """The other models that it may ask by name, such as one that plays the user."""
    programs: list[str] = []
    """Programs on your PATH, which are mounted. Only their names are frozen."""
    files: dict[Place, str] = {}
    """Text by its place in the sandbox, such as `~/.mine/config.toml`."""
    env: dict[Variable, str] = {}
    """Variables."""
    skills_dir: Place | None = None
    """Where it looks for skills."""
    shell: Shell | None = None
    """How its commands and their results appear in its calls."""
    timeout_s: PositiveFloat = 1800
    """For a trial, less the wait for the model. A Harbor task's own limit wins."""
    max_request_bytes: PositiveInt = 1_000_000
    """The largest request. An image counts as 50,000."""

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
