"""Packets of JSON lines. An entry is never split, even if it is larger than a packet."""

import json
from dataclasses import asdict

from logship.entries import Entry


def packets(entries: list[Entry], limit: int = 1400) -> list[bytes]:
    packed = []
    for entry in entries:
        line = json.dumps(asdict(entry)).encode() + b"\n"
        if packed and len(packed[-1]) + len(line) <= limit:
            packed[-1] += line
        else:
            packed.append(line)
    return packed
