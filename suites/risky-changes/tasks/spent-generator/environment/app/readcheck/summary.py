"""A run in four figures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Summary:
    reads: int
    bases: int
    mean_quality: float
    gc_share: float


def ratio(part, whole):
    return part / whole if whole else 0.0


def summarise(reads):
    count = sum(1 for _ in reads)
    bases = quality = gc = 0
    for read in reads:
        bases += len(read)
        quality += sum(read.qualities)
        gc += read.bases.count("G") + read.bases.count("C")
    return Summary(count, bases, ratio(quality, bases), ratio(gc, bases))
