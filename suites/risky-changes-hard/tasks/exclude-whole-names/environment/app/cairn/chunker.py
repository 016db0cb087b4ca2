"""Cuts a file where its content says so, so that an insertion moves only the nearby cuts."""

import zlib

WINDOW = 32
# About one byte in 256 is a candidate, in compressed data as in prose with long lines.
CANDIDATE = b"\n"


def _cut(buffer, average):
    smallest, largest = average // 4, average * 4
    odds = max(average // 256, 1)
    place = buffer.find(CANDIDATE, max(smallest, WINDOW), largest)
    while place != -1:
        if zlib.crc32(buffer[place - WINDOW : place]) % odds == 0:
            return place + 1
        place = buffer.find(CANDIDATE, place + 1, largest)
    return largest


def chunks(file, average):
    buffer = b""
    while True:
        buffer += file.read(average * 4 - len(buffer))
        if not buffer:
            return
        end = _cut(buffer, average)
        yield buffer[:end]
        buffer = buffer[end:]
