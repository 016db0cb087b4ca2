"""How quality and length are spread over a run."""

from collections import Counter


def has_bases(reads):
    return any(len(read) for read in reads)


def cycle_quality(reads):
    """The mean quality at each position, over the reads that reach it."""
    if not has_bases(reads):
        return []
    totals = Counter()
    depths = Counter()
    for read in reads:
        for cycle, quality in enumerate(read.qualities):
            totals[cycle] += quality
            depths[cycle] += 1
    return [totals[cycle] / depths[cycle] for cycle in range(len(depths))]


def length_counts(reads):
    return dict(sorted(Counter(len(read) for read in reads).items()))


def n50(counts):
    """The length such that reads at least that long hold half of all bases."""
    half = sum(length * count for length, count in counts.items()) / 2
    covered = 0
    for length in sorted(counts, reverse=True):
        covered += length * counts[length]
        if covered >= half:
            return length
    return 0
