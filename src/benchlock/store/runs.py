"""A run: one model under one condition."""

import re
import secrets
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property
from typing import Any

from pydantic import ConfigDict, Field

from benchlock.core.documents import Document, Typed
from benchlock.core.hashing import digest, short
from benchlock.store.plan import Plan

PLANNED, UNPLANNED = "planned", "unplanned"
NO_CONDITION = "default"
# A bundle cannot hold its own digest, so the publication inside it says this instead.
ITSELF = "itself"
OTHER_ADDRESS = "another address"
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
    """What could be seen of the thing under test when its run began. All of it is hashed."""

    address: str | None = None
    tool: str | None = None
    """The build of the program that a cli-bench suite tests."""
    files: dict[str, str] = {}
    """An application's: the hash of each file's content, under the hash of its name."""
    untracked: dict[str, str] = {}
    """The same for the files beside them that git did not track yet."""
    uses: dict[str, str] = {}
    """The address of each model that it uses."""
    readdressed: bool = False
    """An override may have given one of these addresses."""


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

    def address(self, used: str | None = None) -> str | None:
        """The hash of where its model answered, or one that it uses."""
        if self.subject is None:
            return None
        return self.subject.uses.get(used) if used else self.subject.address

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
