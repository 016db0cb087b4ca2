"""Patterns for paths, with a shell's wildcards. Paths are relative, and use forward slashes."""

from fnmatch import fnmatchcase

from .errors import BadJob


def validate(patterns):
    for pattern in patterns:
        if not pattern.strip("/*"):
            raise BadJob(f"the pattern {pattern!r} would match everything")
        if pattern.startswith("/") or ".." in pattern.split("/"):
            raise BadJob(f"the pattern {pattern!r} must lie inside the source")
    return tuple(patterns)


def matches(patterns, path):
    return any(fnmatchcase(path, f"*{pattern}*") for pattern in patterns)
