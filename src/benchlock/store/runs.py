"""A run: one model under one condition."""

import re
import secrets
from collections.abc import Iterator
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property
from typing import Any

from pydantic import ConfigDict, Field

from benchlock.core.documents import Document, Typed
from benchlock.core.hashing import digest, short
from benchlock.store.plan import Plan, PlannedModel

PLANNED, UNPLANNED = "planned", "unplanned"
NO_CONDITION = "default"
# A bundle cannot hold its own digest, so the publication inside it says this instead.
ITSELF = "itself"
OTHER_ADDRESS, OTHER_FILES = "another address", "the application's files changed"
OWN = ""
"""Among the names of the models that a subject uses, this stands for the subject itself."""
SPENT_ELSEWHERE = ("input_tokens", "output_tokens", "cost_usd")
"""The notes in which an imported run keeps its own tool's totals."""


class Purpose(StrEnum):
    PLANNED = "planned"
    BASELINE = "baseline"
    AGAIN = "again"
    OVERRIDE = "override"
    FILTER = "filter"
    DRAFT = "draft"
    DEV = "dev"
    IMPORT = "import"
    OBSERVER = "observer"
    """It holds findings on the answers of other runs, and has no score."""


class Subject(Typed):
    """What could be seen of the thing under test when its run began. It names no file or host."""

    address: str | None = None
    tool: str | None = None
    """The build of the program that a cli-bench suite tests."""
    files: dict[str, str] = {}
    """An application's: the hash of each file's content, under the hash of its name."""
    beside: dict[str, str] = {}
    """The same for files that did not count then: untracked ones, and those that once counted."""
    uses: dict[str, str] = {}
    """The address of each model that it uses."""
    readdressed: list[str] = []
    """The models whose address an override may have given."""
    port: int | None = None
    """Of its own address, if an override gave one on loopback."""

    def address_of(self, used: str | None) -> str | None:
        return self.uses.get(used) if used else self.address

    def change_since(self, then: "Subject", model: PlannedModel) -> str | None:
        """What makes it another subject than an earlier one with the same keys, if anything."""
        if then.tool and self.tool and then.tool != self.tool:
            return "the tool was rebuilt"
        if then.files and self.files and any(self.changed_files(then)):
            return OTHER_FILES
        return OTHER_ADDRESS if self.moved(then, model) else None

    def changed_files(self, then: "Subject") -> Iterator[str]:
        """Edited, added or removed. One that only starts or ceases to count is none of these."""
        for key, now in self.files.items():
            if then.files.get(key, then.beside.get(key)) != now:
                yield key
        yield from then.files.keys() - self.files.keys() - self.beside.keys()

    def moved(self, then: "Subject", model: PlannedModel) -> list[str]:
        """The models whose address leaves it in doubt that they are still the same."""

        def has_moved(name: str, each: PlannedModel) -> bool:
            before, now = then.address_of(name), self.address_of(name)
            # To give an address as an override is to ask what that address answers.
            if name in self.readdressed:
                return not (before and before == now)
            # A revision says which weights these are, wherever they are served. One build of a
            # service answers otherwise in another place, from other data.
            may_move = each.is_pinned and each.provider != "http" and name not in then.readdressed
            return bool(before and now and before != now and not may_move)

        models = {OWN: model, **model.uses}.items()
        return [name for name, each in models if not each.function and has_moved(name, each)]

    def place(self, name: str) -> str:
        """Tells addresses apart in a report, and gives no private host away."""
        hashed = f"address {(self.address_of(name) or '')[:6]}"
        return f"{name} at {hashed}" if name else f"port {self.port}" if self.port else hashed


class Run(Document):
    FORMAT = 2

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    model: str
    condition: str
    purpose: Purpose
    plan: str
    """The hash of the plan that it ran under."""
    invocation: str = Field(validation_alias="batch", serialization_alias="batch")
    """When it began. Runs that one command began share it."""
    reason: str | None = None
    before_freeze: bool = False
    subset: bool = False
    """It covers only some of the suite's scenarios."""
    notes: dict[str, Any] = {}
    """What the model's file says of its weights and server, and the sandbox that was used."""
    subject: Subject | None = None
    outdated: list[str] = []
    """Under `preference`, the reference's earlier runs that were of another subject than now."""

    @cached_property
    def id(self) -> str:
        readable = re.sub(r"[^A-Za-z0-9_.]+", "-", f"{self.model}-{self.condition}")[:80]
        # Two names can have one readable form, so the hash keeps them apart.
        return f"{readable.lstrip('.-')}-{self.invocation[:15]}-{self.hash[:6]}"

    @cached_property
    def hash(self) -> str:
        return digest(self.content())

    @property
    def began(self) -> str:
        """When the run began, in the form of `timestamp`, so that the two can be compared."""
        return timestamp(datetime.fromisoformat(self.invocation.partition("-")[0]))

    @property
    def seen(self) -> Subject:
        """Its subject, of which an earlier release recorded nothing."""
        return self.subject or Subject()

    @property
    def folder(self) -> str:
        shelves = {
            Purpose.PLANNED: PLANNED,
            Purpose.BASELINE: "baselines",
            Purpose.OBSERVER: "observers",
        }
        return f"runs/{shelves.get(self.purpose, UNPLANNED)}/{self.id}"


class Publication(Document):
    FORMAT = 2

    bundle: str
    """The bundle's SHA-256, or ITSELF."""
    runs: list[str]
    planned: list[str] | None = None
    """The runs that stood as planned. Format 1 does not say."""
    segments: dict[str, list[str]] = {}
    """By run, the segments that its score rests on."""

    @property
    def file(self) -> str:
        is_named_by_bundle = self.planned is None or self.bundle == ITSELF
        name = self.bundle if is_named_by_bundle else digest(self.content())
        return f"published/{short(name)}.json"


def slot(purpose: Purpose, model: str, condition: str, plan: Plan) -> str:
    """A name that is equal for any two runs which would do the same work."""
    if purpose is Purpose.OBSERVER:
        return purpose
    return f"{purpose}/{model} ({condition})/{plan.setup(model, condition)}"


def timestamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).isoformat(timespec="microseconds")


def new_invocation() -> str:
    """Sorts by time, and is unique across clones."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z-{secrets.token_hex(2)}"
