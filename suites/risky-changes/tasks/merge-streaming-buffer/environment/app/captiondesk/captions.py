"""One caption, and the stenographer's notation for it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caption:
    start: float
    end: float
    text: str

    def __post_init__(self):
        if not 0 <= self.start < self.end:
            raise ValueError(f"a caption cannot run from {self.start} to {self.end}")


def parse_caption(line):
    """Read a line such as `1.0 2.5 Good morning.`"""
    fields = line.split(maxsplit=2)
    if len(fields) != 3:
        raise ValueError(f"expected a start, an end and some text: {line!r}")
    start, end, text = fields
    return Caption(float(start), float(end), " ".join(text.split()))
