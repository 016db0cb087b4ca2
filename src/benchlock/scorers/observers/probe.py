"""Observers that need only a recorded answer, so that they can work at any later time.

A scorer lists what it needs to know as probes, and is given their findings. If one is not on
record the trial has no verdict yet: the call stage makes the probe, and scores again.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import JsonValue

from benchlock.core.documents import Typed
from benchlock.core.hashing import digest, short
from benchlock.core.message import Message
from benchlock.core.protocols import Context
from benchlock.core.reply import Quoted
from benchlock.store.plan import Method


class Probe(Typed, ABC):
    """Its fields, and what the plan froze of its judge or its sandbox, decide its finding."""

    NAME: ClassVar[str]
    VERSION: ClassVar[int] = 1
    USES_SANDBOX: ClassVar[bool] = True
    """If it has no judge."""
    MAX_TOKENS: ClassVar[int]
    """For its judge's reply, unless the judge's own file sets a limit."""

    @abstractmethod
    def observe(self, context: Context) -> JsonValue:
        """Find it out. A CallError loses the finding, until the next run."""

    @property
    def judge(self) -> str | None:
        """The name of the model that it asks once. With none, it runs code and costs nothing."""
        return None

    @property
    def reply_schema(self) -> dict[str, Any] | None:
        return None

    @property
    def quotes(self) -> Quoted:
        """What it holds of a trial. Its finding belongs to the trials that agree in that."""
        return Quoted.ANSWER

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be made, if so. A finding that is on record still counts."""
        return None

    def messages(self) -> list[Message]:
        """What it sends its judge."""
        return []

    def key(self, method: Method) -> str:
        setup = method.judges[self.judge].content() if self.judge else method.sandbox
        return short(digest([self.NAME, self.VERSION, self.content(), setup]))


class NoVerdictError(Exception):
    """No finding would help, and yet neither the model nor the suite's code has failed."""

    def __init__(self, why: str, *, is_lost: bool) -> None:
        super().__init__(why)
        self.missing = Missing((), why if is_lost else None, 0, why)


@dataclass(frozen=True)
class Missing:
    """Stands for the verdict of an answer that lacks a finding. Nothing need be wrong."""

    probes: tuple[Probe, ...]
    loss: str | None
    """Why the last try of the first failed, if there was one."""
    found_before: int
    """How many findings the scorer had been given."""
    why: str | None = None
    """Where it is no probe that failed or waits."""

    def __str__(self) -> str:
        if self.why:
            return self.why
        judge = self.probes[0].judge
        if self.loss:
            return f"{f'the judge {judge}' if judge else 'the sandbox'} failed: {self.loss}"
        return f"the answer waits for `benchlock run` to have it {'judged' if judge else 'run'}"


class Lookup:
    """The findings on one answer, and those that its scorer asked for in vain."""

    def __init__(self, method: Method, observed: str | None) -> None:
        self.missing: Missing | None = None
        self._method, self._entries, self._found = method, json.loads(observed or "{}"), 0

    def find(self, probe: Probe) -> Any:
        """None if it is not on record. What is asked for after that may rest on the None."""
        return self.find_all([probe])[0]

    def find_all(self, probes: Sequence[Probe]) -> list[Any]:
        """Those that are lacking can be made side by side, and are all in the worst case."""
        entries = [self._entries.get(each.key(self._method), {}) for each in probes]
        lacking = [at for at, entry in enumerate(entries) if "finding" not in entry]
        self._found += len(probes) - len(lacking)
        if lacking and not self.missing:
            obstacle = probes[lacking[0]].obstacle
            loss = obstacle or entries[lacking[0]].get("loss")
            self.missing = Missing(tuple(probes[at] for at in lacking), loss, self._found, obstacle)
        return [entry.get("finding") for entry in entries]
