"""Turns a producer's show notes into ffmpeg's chapter metadata."""

import re

MARK = re.compile(r"(?:(\d+):)?(\d+):(\d\d) +(.+)")


def chapter_starts(notes):
    """(second, title) for each line such as `12:30 Listeners' letters`, in order."""
    starts = []
    for line in notes.splitlines():
        if mark := MARK.fullmatch(line.strip()):
            hours, minutes, seconds, title = mark.groups(default="0")
            starts.append((int(hours) * 3600 + int(minutes) * 60 + int(seconds), title))
    return sorted(starts)


def chapter_metadata(notes, episode_seconds):
    starts = chapter_starts(notes)
    ends = [second for second, _ in starts[1:]] + [round(episode_seconds)]
    lines = [";FFMETADATA1"]
    for (start, title), end in zip(starts, ends):
        if start >= end:
            raise ValueError(f"the chapter {title!r} has no length")
        escaped = re.sub(r"([=;#\\])", r"\\\1", title)
        lines += ["[CHAPTER]", "TIMEBASE=1/1", f"START={start}", f"END={end}", f"title={escaped}"]
    return "\n".join(lines)
