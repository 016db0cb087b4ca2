"""Who and what the room goes to."""

from collections import Counter
from dataclasses import dataclass

from . import snapshots, trees
from .trees import FILE


@dataclass(frozen=True)
class Share:
    host: str
    own: int
    shared: int


def _weight(repo, blobs):
    return sum(repo.index[blob].length for blob in blobs if blob in repo.index)


def by_machine(repo):
    """The compressed size of each one's files and folders, the largest first."""
    roots = {}
    for snapshot in snapshots.every(repo):
        roots.setdefault(snapshot.host, []).append(snapshot.root)
    blobs = {host: trees.reachable(repo, listings) for host, listings in roots.items()}
    users = Counter(blob for each in blobs.values() for blob in each)
    shares = []
    for host, used in blobs.items():
        own = {blob for blob in used if users[blob] == 1}
        shares.append(Share(host, _weight(repo, own), _weight(repo, used - own)))
    return sorted(shares, key=lambda share: -share.own)


def largest_folders(repo, snapshot, count=10):
    """Good places to start an exclude list: (path, size)."""
    sizes = Counter()
    for path, node in trees.walk(repo, snapshot.root):
        if node.kind == FILE:
            names = path.split("/")
            for depth in range(1, len(names)):
                sizes["/".join(names[:depth])] += node.size
    return sizes.most_common(count)
