"""Tells pooled samples apart by the barcode at the start of each read."""

from collections import Counter

UNASSIGNED = "unassigned"
MAX_MISMATCHES = 1


def parse_barcodes(assignments):
    """Map barcodes to samples, from strings such as `soil=ACGTAC`."""
    barcodes = {}
    for assignment in assignments:
        sample, _, barcode = assignment.partition("=")
        barcode = barcode.upper()
        if not barcode or set(barcode) - set("ACGT"):
            raise ValueError(f"expected SAMPLE=BARCODE, got {assignment}")
        if barcode in barcodes:
            raise ValueError(f"{sample} and {barcodes[barcode]} have the same barcode")
        barcodes[barcode] = sample
    return barcodes


def matches(read, barcode):
    if len(read) < len(barcode):
        return False
    return sum(seen != wanted for seen, wanted in zip(read.bases, barcode)) <= MAX_MISMATCHES


def sample_of(read, barcodes):
    """A read that could belong to two samples belongs to neither."""
    candidates = {sample for barcode, sample in barcodes.items() if matches(read, barcode)}
    return candidates.pop() if len(candidates) == 1 else UNASSIGNED


def sample_counts(reads, barcodes):
    counts = Counter(dict.fromkeys(barcodes.values(), 0))
    counts.update(sample_of(read, barcodes) for read in reads)
    return dict(counts)
