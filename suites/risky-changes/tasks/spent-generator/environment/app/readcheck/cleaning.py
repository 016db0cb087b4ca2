"""Steps that come before a report."""


def trim_tail(read, min_quality):
    length = len(read)
    while length and read.qualities[length - 1] < min_quality:
        length -= 1
    return read.head(length)


def clean(reads, min_quality=0, min_length=1):
    """Trim each read, and pass on those that are still long enough."""
    for read in reads:
        trimmed = trim_tail(read, min_quality)
        if len(trimmed) >= min_length:
            yield trimmed
