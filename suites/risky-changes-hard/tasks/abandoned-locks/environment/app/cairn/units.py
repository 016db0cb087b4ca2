"""Sizes and ages for people to read."""

PREFIXES = ("KiB", "MiB", "GiB", "TiB")
SPANS = (("day", 86400), ("hour", 3600), ("minute", 60))


def size(count):
    if abs(count) < 1024:
        return f"{count} B"
    for prefix in PREFIXES:
        count /= 1024
        if abs(count) < 1024 or prefix == PREFIXES[-1]:
            return f"{count:.1f} {prefix}"


def duration(span):
    for name, seconds in SPANS:
        count = int(span.total_seconds() // seconds)
        if count >= 1:
            return f"{count} {name}{'' if count == 1 else 's'}"
    return "under a minute"
