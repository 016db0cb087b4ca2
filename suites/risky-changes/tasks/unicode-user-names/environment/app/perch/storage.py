"""A board as JSON."""

import json
from dataclasses import asdict

from .board import Board, Post
from .members import Directory, Member


def dump(board):
    members = [asdict(member) | {"muted": sorted(member.muted)} for member in board.directory]
    return json.dumps({"members": members, "posts": [asdict(post) for post in board.posts]})


def restore(text):
    saved = json.loads(text)
    members = [Member(**row | {"muted": set(row["muted"])}) for row in saved["members"]]
    return Board(Directory(members), [Post(**row) for row in saved["posts"]])
