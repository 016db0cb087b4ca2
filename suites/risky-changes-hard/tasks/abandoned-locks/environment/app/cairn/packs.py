"""Many blobs to a file, because the share is slow at small files."""

import struct
import zlib
from dataclasses import dataclass

from . import encoding
from .errors import Damaged

FOOTER = struct.Struct(">I")


@dataclass(frozen=True)
class Location:
    pack: int
    offset: int
    length: int


def name(number):
    return f"packs/{number:08d}"


def numbers(store):
    return [int(each) for each in store.list("packs")]


def table(store, number):
    """Where each blob of the pack lies, by its id."""
    end = store.size(name(number)) - FOOTER.size
    if end < 0:
        raise Damaged(f"pack {number} is cut short")
    (length,) = FOOTER.unpack(store.read(name(number), end))
    if length > end:
        raise Damaged(f"pack {number} is cut short")
    rows = encoding.load(store.read(name(number), end - length, length), f"pack {number}")
    return {blob: Location(number, offset, size) for blob, offset, size in rows}


def read(store, blob, location):
    try:
        data = zlib.decompress(store.read(name(location.pack), location.offset, location.length))
    except zlib.error:
        data = None
    if data is None or encoding.identify(data) != blob:
        raise Damaged(f"blob {blob[:8]} in pack {location.pack} is damaged")
    return data


class Writer:
    """Nothing that is added can be read before the next `flush`."""

    def __init__(self, repo, on_pack=None):
        self.repo = repo
        self.on_pack = on_pack
        self.stored = 0
        self._waiting = {}
        self._size = 0

    def add(self, data):
        blob = encoding.identify(data)
        if blob not in self.repo.index:
            self.put(data)
            if self._size >= self.repo.pack_size:
                self.flush()
        return blob

    def put(self, data):
        """Into the pack that is being filled, whether or not the repository has it."""
        blob = encoding.identify(data)
        if blob not in self._waiting:
            self._waiting[blob] = zlib.compress(data)
            self._size += len(self._waiting[blob])
        return blob

    def flush(self):
        if not self._waiting:
            return
        rows, offset = [], 0
        for blob, packed in self._waiting.items():
            rows.append([blob, offset, len(packed)])
            offset += len(packed)
        contents = encoding.dump(rows)
        data = b"".join([*self._waiting.values(), contents, FOOTER.pack(len(contents))])
        number = self._write(data)
        for blob, offset, length in rows:
            self.repo.index.setdefault(blob, Location(number, offset, length))
        self.stored += len(data)
        self._waiting, self._size = {}, 0
        if self.on_pack:
            self.on_pack(number)

    def _write(self, data):
        store = self.repo.store
        number = max(numbers(store), default=0) + 1
        while not store.write(name(number), data, replace=False):
            number += 1  # another machine got there first
        return number
