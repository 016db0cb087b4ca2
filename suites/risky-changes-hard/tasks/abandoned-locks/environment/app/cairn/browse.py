"""Looking into snapshots without restoring them."""

from dataclasses import dataclass

from . import patterns, snapshots, trees
from .backup import Summary
from .errors import CairnError
from .trees import FILE, FOLDER


@dataclass(frozen=True)
class Version:
    path: str
    snapshot: str
    size: int


def summary(repo, snapshot):
    """What the backup said when it finished, with the files that it could not read."""
    return Summary(**repo.document(snapshot.summary))


def paths(repo, snapshot):
    return [path for path, node in trees.walk(repo, snapshot.root) if node.kind != FOLDER]


def folder(repo, snapshot, path=""):
    node = trees.lookup(repo, snapshot.root, path)
    return trees.read(repo, node.listing) if node.kind == FOLDER else [node]


def content(repo, snapshot, path):
    node = trees.lookup(repo, snapshot.root, path)
    if node.kind != FILE:
        raise CairnError(f"{path} is a {node.kind}")
    return b"".join(repo.read(chunk) for chunk in node.chunks)


def find(repo, words):
    """For someone who remembers a part of a name. Each version of a file is given once."""
    seen, found = set(), []
    for snapshot in snapshots.every(repo):
        for path, node in trees.walk(repo, snapshot.root):
            key = (snapshot.host, snapshot.source, path, node.chunks)
            if node.kind == FILE and key not in seen and patterns.matches(words, path):
                seen.add(key)
                found.append(Version(path, snapshot.id, node.size))
    return found
