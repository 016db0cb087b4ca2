"""Keeps the public website's copy of the catalogue up to date."""

import json
from pathlib import Path

from . import branches, catalogue, copies, shelves

BATCH = 500


class Folder:
    """The website reads one JSON file for each title."""

    def __init__(self, path):
        self.path = Path(path)

    def put(self, title_id, page):
        self.path.mkdir(parents=True, exist_ok=True)
        draft = self.path / f"{title_id}.tmp"
        draft.write_text(json.dumps(page, indent=1))
        draft.replace(self.path / f"{title_id}.json")


def _where(lib, copy):
    if copy.shelf_id is None:
        return "ask staff"
    shelf = shelves.get(lib, copy.shelf_id)
    return shelf.code if shelf.public else "ask staff"


def page(lib, title_id):
    title = catalogue.get(lib, title_id)
    return {
        "title": title.name,
        "author": title.author,
        "isbn": title.isbn,
        "copies": [
            {
                "branch": branches.get(lib, copy.home).name,
                "shelf": _where(lib, copy),
                "available": copy.status == "shelved",
            }
            for copy in copies.of_title(lib, title_id)
        ],
    }


def publish(lib, site):
    published = 0
    while rows := lib.run("SELECT * FROM changes ORDER BY id LIMIT ?", BATCH).fetchall():
        for title_id in dict.fromkeys(row["title_id"] for row in rows):
            site.put(title_id, page(lib, title_id))
            published += 1
        lib.run("DELETE FROM changes WHERE id <= ?", rows[-1]["id"])
    return published
