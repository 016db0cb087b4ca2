"""A person's verdicts on judged answers. Files are only added, so two clones merge by union."""

from collections import defaultdict
from collections.abc import Iterable

from pydantic import Field

from benchlock.core.documents import Document, Typed
from benchlock.core.hashing import digest, short


class Label(Typed):
    """It holds no text of the question or the answer, so withholding has nothing to remove."""

    item: str
    """A hash of all that the person was shown."""
    value: float | None = Field(ge=0, le=1)
    """None takes back what the same person said before."""
    run_id: str
    scenario_id: str
    repeat: int
    """These three name the trial that it was dealt for. Others may have given the same answer."""


class LabelFile(Document):
    by: str
    at: str
    labels: list[Label]

    @property
    def file(self) -> str:
        return f"labels/{short(digest(self.content()))}.json"


def standing(files: Iterable[LabelFile]) -> list[tuple[LabelFile, Label]]:
    """Each person's latest label for each item, unless they took it back."""
    last = {
        (label.item, file.by): (file, label)
        for file in sorted(files, key=lambda file: (file.at, file.file))
        for label in file.labels
    }
    return [(file, label) for file, label in last.values() if label.value is not None]


def values_by_item(files: Iterable[LabelFile]) -> dict[str, dict[str, float]]:
    """By item, and then by person."""
    values: dict[str, dict[str, float]] = defaultdict(dict)
    for file, label in standing(files):
        assert label.value is not None
        values[label.item][file.by] = label.value
    return dict(values)
