"""A first backup can take a laptop many sittings. What it has sent so far is kept for it."""

from datetime import datetime, timedelta

from . import encoding

KEPT_FOR = timedelta(days=30)


class Progress:
    def __init__(self, repo, source):
        self.repo = repo
        self.name = f"pending/{encoding.identify(f'{repo.host}:{source}'.encode())}"
        self.packs = _read(repo, self.name)["packs"] if repo.store.exists(self.name) else []

    def add(self, number):
        self.packs.append(number)
        record = {
            "host": self.repo.host,
            "time": self.repo.clock().isoformat(),
            "packs": self.packs,
        }
        self.repo.store.write(self.name, encoding.dump(record))

    def finish(self):
        self.repo.store.delete(self.name)


def _read(repo, name):
    return encoding.load(repo.store.read(name), name)


def unfinished(repo):
    records = [_read(repo, f"pending/{name}") for name in repo.store.list("pending")]
    earliest = repo.clock() - KEPT_FOR
    return [each for each in records if datetime.fromisoformat(each["time"]) >= earliest]


def packs(repo):
    return {number for record in unfinished(repo) for number in record["packs"]}
