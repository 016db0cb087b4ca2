"""What a command does, judged from its text alone."""

import re
import shlex
from typing import Literal

Kind = Literal["test", "edit", "lint", "build", "look"]

# The first match wins, so Maven without its tests is a build.
_KINDS: dict[Kind, str] = {
    "edit": r"sed -i",
    "lint": r"ruff check|eslint|cargo clippy|flutter analyze",
    "build": r"tsc|(?:go|cargo|flutter) build|mvn .*-DskipTests",
    "test": r"pytest|jest|(?:go|cargo|flutter) test|mvn(?= .*\btest\b)",
    "look": r"cat|git (?:diff|grep|log|ls-files|status)",
}
# Any other argument is taken to choose among the tests.
_CHOOSES_NOTHING = {"test", "./...", "-v", "-q"}


def bare(command: str) -> str:
    """The command without a timeout before it or a pipe after it."""
    return re.sub(r"^timeout (?:-v )?\d+ |(?: 2>&1)? \| .*", "", command)


def kind_of(command: str) -> Kind:
    for kind, pattern in _KINDS.items():
        if re.match(rf"(?:{pattern})(?: |$)", bare(command)):
            return kind
    # A command that no rule knows might have changed or tested the code.
    raise ValueError(f"no label rule covers `{command}`; add it to commands.py")


def selection(test_command: str) -> str:
    """The arguments that limit a test run to a file, module, package or name, if any."""
    _runner, *arguments = shlex.split(bare(test_command), posix=False)
    return " ".join(argument for argument in arguments if argument not in _CHOOSES_NOTHING)


def change(edit_command: str) -> str:
    """The substitution that an edit makes."""
    return shlex.split(edit_command)[2]
