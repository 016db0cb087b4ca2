"""What a task asks of Benchlock beyond Harbor's format, with `benchlock_rules` in its metadata."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

TOO_SMALL, TOO_EAGER = "too-small", "too-eager"


@dataclass(frozen=True)
class RuleSet:
    controls: Mapping[str, str] = field(default_factory=dict)
    """Baselines beside the oracle, each with the argument that its solve.sh takes for it."""
    inputs: Mapping[str, bool] = field(default_factory=dict)
    """What the scorer is told."""
    records_changes: bool = False
    removes_shadows: bool = False
    """For a verifier that has the working folder first on Python's path."""
    files: range = range(8, 11)
    lines: range = range(300, 501)
    """With `files`, the size of the code base of a task that has controls."""


# docs/suites/risky-changes.md has its rules.
TRAP = RuleSet(
    controls={TOO_SMALL: "too_small", TOO_EAGER: "too_eager"},
    inputs={"trap": True},
    records_changes=True,
    removes_shadows=True,
)
LARGE_TRAP = replace(TRAP, files=range(25, 61), lines=range(2000, 5001))

RULE_SETS = {"trap": TRAP, "large-trap": LARGE_TRAP}
