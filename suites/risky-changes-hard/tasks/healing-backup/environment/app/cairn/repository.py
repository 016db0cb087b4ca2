"""One process's view of a repository."""

import socket
import uuid
from datetime import UTC, datetime

from . import encoding, packs
from .errors import CairnError, Damaged, Missing


def utc_now():
    return datetime.now(UTC)


def create(store, chunk_size=1 << 20, pack_size=16 << 20):
    config = {"id": uuid.uuid4().hex, "chunk_size": chunk_size, "pack_size": pack_size}
    if not store.write("config", encoding.dump(config), replace=False):
        raise CairnError(f"{store.root} already holds a repository")


class Repository:
    def __init__(self, store, host=None, clock=utc_now):
        if not store.exists("config"):
            raise Missing(f"{store.root} is not a repository")
        config = encoding.load(store.read("config"), "the repository's config")
        self.store = store
        self.host = host or socket.gethostname()
        self.clock = clock
        self.id = config["id"]
        self.chunk_size = config["chunk_size"]
        self.pack_size = config["pack_size"]
        self._index = None

    def refresh(self):
        self._index = None

    def tables(self):
        """By the pack's number. One whose table cannot be read is left out."""
        found = {}
        for number in packs.numbers(self.store):
            try:
                found[number] = packs.table(self.store, number)
            except (Damaged, Missing):
                continue
        return found

    @property
    def index(self):
        """Machines that work at the same time may each store a blob. Any copy will do."""
        if self._index is None:
            index = {}
            for table in self.tables().values():
                for blob, location in table.items():
                    index.setdefault(blob, location)
            self._index = index
        return self._index

    def read(self, blob):
        if blob not in self.index:
            raise Missing(f"blob {blob[:8]} is not in the repository")
        return packs.read(self.store, blob, self.index[blob])

    def document(self, blob):
        return encoding.load(self.read(blob), f"blob {blob[:8]}")

    def generation(self):
        return int(self.store.read("generation")) if self.store.exists("generation") else 0

    def next_generation(self):
        self.store.write("generation", str(self.generation() + 1).encode())
