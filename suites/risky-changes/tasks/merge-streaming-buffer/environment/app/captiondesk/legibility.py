"""Checks an archived talk against the broadcaster's rules for subtitles."""

from dataclasses import dataclass

MAX_CHARACTERS_PER_SECOND = 20
MIN_SECONDS = 0.8


@dataclass(frozen=True)
class Finding:
    number: int
    problem: str


def problems(caption, previous):
    seconds = caption.end - caption.start
    if seconds < MIN_SECONDS:
        yield "is gone too soon"
    if len(caption.text) / seconds > MAX_CHARACTERS_PER_SECOND:
        yield "is too fast to read"
    if previous is None:
        return
    if caption == previous:
        yield "repeats the one before"
    elif caption.start < previous.end:
        yield "overlaps the one before"


def check(archive):
    """Everything for an editor to look at, numbered as in the subtitles."""
    findings = []
    previous = None
    for number, caption in enumerate(archive.captions(), start=1):
        findings.extend(Finding(number, problem) for problem in problems(caption, previous))
        previous = caption
    return findings
