"""Builds a varied log from a plot and a toolchain's recorded steps."""

import json
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from report import QUOTE_LIMIT
from steps import Step, render, squeeze

# In characters. Twice what may be quoted, so that no report can quote most of a log.
SHORTEST_LOG = 2 * QUOTE_LIMIT
LONGEST_PADDED_LOG = 1300
# Small models read slowly, so a toolchain sits out a plot that it would make longer than this.
LONGEST_PLOT = 2600

LOOKS_BEFORE = ("files", "history", "source", "other", "search")
LOOKS_AFTER = ("status", "diffstat", "diff")

# Each keeps its length and its place in the alphabet, so the tools' columns and sorting hold.
NAMES = {
    "webshop": ("webshop", "tillbox", "voucher", "toolbox", "trolley", "wallets"),
    "pricing": ("pricing", "payroll", "loyalty", "pledges", "payment", "lodging"),
    "storage": ("storage", "records", "reports", "reviews", "samples", "rentals"),
    "rebate": ("rebate", "markup", "refund", "tariff", "uplift", "charge"),
}


@dataclass(frozen=True)
class Toolchain:
    name: str
    origin: str
    states: dict[str, dict[str, Step]]
    """For each state of the code, the edit that leads to it and the steps recorded in it."""

    def can_play(self, plot: Sequence[str]) -> bool:
        recorded = all(action in self.states[state] for state, action in self._walk(plot))
        return recorded and len(render(self.play(plot))) <= LONGEST_PLOT

    def play(self, plot: Sequence[str]) -> list[Step]:
        return [self.states[state][action] for state, action in self._walk(plot)]

    def _walk(self, plot: Sequence[str]) -> Iterator[tuple[str, str]]:
        state = "start"
        for name in plot:
            if name in self.states:
                state = name
                yield state, "edit"
            else:
                yield state, name


def load_toolchains() -> list[Toolchain]:
    toolchains = []
    for path in sorted((Path(__file__).parent / "capture" / "outputs").glob("*.json")):
        recorded = json.loads(path.read_text(encoding="utf-8"))
        toolchains.append(Toolchain(path.stem, recorded["origin"], recorded["states"]))
    return toolchains


def build_log(toolchain: Toolchain, plot: Sequence[str], rng: random.Random) -> list[Step]:
    return _rename(toolchain.play(_add_noise(toolchain, plot, rng)), rng)


def _add_noise(toolchain: Toolchain, plot: Sequence[str], rng: random.Random) -> list[str]:
    """Surrounds the plot with commands that only look: always one before it, at times one after."""
    looks = [look for look in LOOKS_BEFORE if look not in plot]
    rng.shuffle(looks)
    after = [rng.choice(LOOKS_AFTER)] if rng.random() < 0.3 else []
    length = rng.randint(SHORTEST_LOG, LONGEST_PADDED_LOG)
    padded = [*plot, *after]
    for look in looks:
        padded.insert(0, look)
        if _length(toolchain.play(padded)) >= length:
            break
    return padded


def _length(steps: Sequence[Step]) -> int:
    return len(squeeze(render(steps)))


def _rename(steps: Sequence[Step], rng: random.Random) -> list[Step]:
    names = {old: rng.choice(choices) for old, choices in NAMES.items()}
    names |= {old.capitalize(): new.capitalize() for old, new in names.items()}

    def renamed(text: str) -> str:
        return re.sub("|".join(names), lambda hit: names[hit[0]], text)

    return [
        Step(
            command=renamed(step["command"]),
            output=[renamed(line) for line in step["output"]],
            exit_code=step["exit_code"],
        )
        for step in steps
    ]
