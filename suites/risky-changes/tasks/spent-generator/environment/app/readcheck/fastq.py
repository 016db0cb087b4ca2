"""Reads FASTQ: four lines to a read."""

from dataclasses import dataclass
from itertools import islice

PHRED_OFFSET = 33


class BadFastq(ValueError):
    pass


@dataclass(frozen=True)
class Read:
    name: str
    bases: str
    qualities: tuple

    def __len__(self):
        return len(self.bases)

    def head(self, length):
        return Read(self.name, self.bases[:length], self.qualities[:length])


def parse_record(record, number):
    if len(record) < 4:
        raise BadFastq(f"read {number} is cut short")
    title, bases, separator, scores = (line.rstrip("\r\n") for line in record)
    if not title.startswith("@") or not separator.startswith("+"):
        raise BadFastq(f"read {number} is not FASTQ")
    if len(bases) != len(scores):
        raise BadFastq(f"read {number} has {len(bases)} bases but {len(scores)} scores")
    return Read(title[1:], bases.upper(), tuple(ord(score) - PHRED_OFFSET for score in scores))


def read_fastq(lines):
    lines = iter(lines)
    number = 0
    while record := list(islice(lines, 4)):
        number += 1
        yield parse_record(record, number)
