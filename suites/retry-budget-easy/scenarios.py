"""Minimal pairs that each state one rule, and ask for one action or one number."""

from collections.abc import Iterator
from itertools import count, islice
from random import Random

from rules import RULES

from benchlock import Scenario

SYSTEM = (
    "You advise an API client. Apply the rule to the facts. "
    'Reply with only a JSON object that has one key, "answer".'
)
PATHS = ("orders", "users", "files", "invoices", "search", "reports", "tickets", "photos")


def generate(seed: int, size: int) -> Iterator[Scenario]:
    if size < 2 or size % 2:
        raise ValueError("size must be a positive even number, as scenarios come in pairs")
    return islice(_endless(Random(seed)), size)


def _endless(rng: Random) -> Iterator[Scenario]:
    for lap in count(1):
        for name, rule in RULES.items():
            # Alternating the order keeps a taste for the first or last sentence from paying.
            text = " ".join(rule.branches if lap % 2 else reversed(rule.branches))
            path = rng.choice(PATHS)
            for half, facts in zip("ab", rule.draw(rng), strict=True):
                answer = rule.answer(**facts)
                kind = "action" if isinstance(answer, str) else "number"
                yield Scenario(
                    id=f"{name}-{lap}-{half}",
                    system=SYSTEM,
                    prompt=(
                        f"Rule: {text}\n"
                        f"Facts: The client called /{path}. {rule.facts.format(**facts)}\n"
                        f"Which {kind} is the answer?"
                    ),
                    target=[{"answer": answer}],
                    inputs=facts,
                    slices={"rule": name, "kind": kind},
                    cluster=f"{name}-{lap}",
                )
