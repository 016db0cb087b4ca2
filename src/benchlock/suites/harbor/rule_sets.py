"""What a task asks of Benchlock beyond Harbor's format, with `benchlock_rules` in its metadata."""

from collections.abc import Mapping
from dataclasses import dataclass, field

TOO_SMALL, TOO_EAGER = "too-small", "too-eager"


@dataclass(frozen=True)
class RuleSet:
    controls: Mapping[str, str] = field(default_factory=dict)
    """Baselines beside the oracle, each with the argument that its solve.sh takes for it."""
    inputs: Mapping[str, bool] = field(default_factory=dict)
    """What the scorer is told."""
    records_changes: bool = False


# docs/suites/risky-changes.md has its rules.
TRAP = RuleSet({TOO_SMALL: "too_small", TOO_EAGER: "too_eager"}, {"trap": True}, True)

RULE_SETS = {"trap": TRAP}
