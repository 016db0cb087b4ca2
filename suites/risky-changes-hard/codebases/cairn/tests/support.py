"""An office to test with: a repository with tiny packs, its mirror, and some machines."""

import random
import tempfile
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path


def noise(seed, size=4000):
    """Bytes that do not compress."""
    return random.Random(seed).randbytes(size)


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


class PowerCut(BaseException):
    pass


class Office:
    def __init__(self, folder, package="cairn"):
        self.folder = folder
        self.package = package
        self.time = datetime(2024, 5, 6, 9, tzinfo=UTC)
        self.module("repository").create(self.store(), chunk_size=4096, pack_size=32_000)

    def module(self, name):
        return import_module(f"{self.package}.{name}")

    def wait(self, **span):
        self.time += timedelta(**span)

    def store(self, place="repo", after=None):
        """`after(action, name)` follows each read, write and delete. It may raise PowerCut."""
        store = self.module("store").Store(self.folder / place)
        is_dead = False

        def watched(action, plain):
            def call(name, *args, **keys):
                nonlocal is_dead
                if is_dead:
                    raise PowerCut
                result = plain(name, *args, **keys)
                try:
                    after(action, name)
                except PowerCut:
                    is_dead = True
                    raise
                return result

            return call

        for action in ("read", "write", "delete") if after else ():
            setattr(store, action, watched(action, getattr(store, action)))
        return store

    def repo(self, host="server", place="repo", after=None):
        """As a new process would open it."""
        opened = self.module("repository").Repository
        return opened(self.store(place, after), host, lambda: self.time)

    def write(self, files, host="laptop"):
        """None removes a file."""
        for name, data in files.items():
            path = self.folder / host / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if data is None else path.write_bytes(data)

    def job(self, host="laptop", exclude=()):
        settings = {"repository": "repo", "source": host, "cache": f"{host}-cache"}
        return self.module("jobs").parse(settings | {"exclude": list(exclude)}, self.folder)

    def backup(self, host="laptop", exclude=(), after=None):
        """Returns the snapshot's id."""
        self.wait(minutes=1)
        repo = self.repo(host, after=after)
        snapshot, self.summary = self.module("backup").run(repo, self.job(host, exclude))
        return snapshot.id

    def snapshot(self, snapshot_id, place="repo"):
        return self.module("snapshots").load(self.repo(place=place), snapshot_id)

    def restore(self, snapshot_id, place="repo", target=None, **keys):
        """Returns the files that the target then holds."""
        target = self.folder / target if target else Path(tempfile.mkdtemp(dir=self.folder))
        snapshot = self.snapshot(snapshot_id, place)
        self.module("restore").run(self.repo(place=place), snapshot, target, **keys)
        return files_in(target)

    def forget(self, *snapshot_ids):
        for each in snapshot_ids:
            self.module("snapshots").remove(self.repo(), each)

    def prune(self, after=None):
        return self.module("prune").run(self.repo(after=after))

    def check(self):
        return self.module("check").run(self.repo())

    def mirror(self, after=None):
        return self.module("mirror").run(self.repo(), self.store("mirror", after))

    def size(self, place="repo"):
        return sum(map(len, files_in(self.folder / place).values()))

    def rot(self, blob):
        """Changes one byte of the blob's first copy. Returns the pack's path."""
        location = next(table[blob] for table in self.repo().tables().values() if blob in table)
        path = self.folder / "repo" / self.module("packs").name(location.pack)
        data = bytearray(path.read_bytes())
        data[location.offset + location.length // 2] ^= 0xFF
        path.write_bytes(data)
        return path

    def node(self, snapshot_id, path):
        return self.module("trees").lookup(self.repo(), self.snapshot(snapshot_id).root, path)
