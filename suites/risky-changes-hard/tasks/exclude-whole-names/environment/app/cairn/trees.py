"""Folders as they are stored."""

from dataclasses import asdict, dataclass

from . import encoding
from .errors import Damaged, Missing

FILE, FOLDER, LINK = "file", "folder", "link"


@dataclass(frozen=True)
class Node:
    name: str
    kind: str
    mode: int = 0
    mtime: int = 0
    size: int = 0
    chunks: tuple = ()
    listing: str | None = None
    target: str | None = None


def encode(nodes):
    ordered = sorted(nodes, key=lambda node: node.name)
    return encoding.dump([{k: v for k, v in asdict(node).items() if v} for node in ordered])


def read(repo, listing):
    nodes = [
        Node(**row | {"chunks": tuple(row.get("chunks", ()))}) for row in repo.document(listing)
    ]
    for node in nodes:
        if node.name in (".", "..") or "/" in node.name:
            raise Damaged(f"listing {listing[:8]} holds the name {node.name!r}")
    return nodes


def walk(repo, listing, prefix=""):
    """Each node with its path. A folder comes before what it holds."""
    for node in read(repo, listing):
        yield prefix + node.name, node
        if node.kind == FOLDER:
            yield from walk(repo, node.listing, f"{prefix}{node.name}/")


def lookup(repo, listing, path):
    node = Node("", FOLDER, listing=listing)
    for name in filter(None, path.split("/")):
        inside = read(repo, node.listing) if node.kind == FOLDER else []
        node = next((each for each in inside if each.name == name), None)
        if node is None:
            raise Missing(f"the snapshot has no {path}")
    return node


def reachable(repo, listings):
    """The ids of these listings, and of all that lies below them."""
    blobs, opened, queue = set(), set(), list(listings)
    while queue:
        listing = queue.pop()
        if listing in opened:
            continue
        opened.add(listing)
        for node in read(repo, listing):
            blobs.update(node.chunks)
            if node.kind == FOLDER:
                queue.append(node.listing)
    return blobs | opened
