"""The places in a branch where copies live, such as FICTION A-F."""

import sqlite3
from dataclasses import dataclass

from . import branches
from .errors import Invalid, NotFound, Refused


@dataclass(frozen=True)
class Shelf:
    id: int
    branch: str
    code: str
    public: int


def _tidy(code):
    code = " ".join(code.split())
    if not 0 < len(code) <= 24:
        raise Invalid("a shelf's code has 1 to 24 characters")
    return code


def add(lib, branch, code, public=True):
    branches.get(lib, branch)
    try:
        return get(lib, lib.insert("shelves", branch=branch, code=_tidy(code), public=public))
    except sqlite3.IntegrityError:
        raise Refused(f"there is already a shelf {code}") from None


def get(lib, shelf_id):
    shelf = lib.one(Shelf, "SELECT * FROM shelves WHERE id = ?", shelf_id)
    if shelf is None:
        raise NotFound("that shelf is no longer in use")
    return shelf


def find(lib, branch, code):
    shelf = lib.one(Shelf, "SELECT * FROM shelves WHERE code = ?", _tidy(code))
    if shelf is None or shelf.branch != branch:
        raise NotFound(f"{branch} has no shelf {code}")
    return shelf


def at(lib, branch):
    return lib.all(Shelf, "SELECT * FROM shelves WHERE branch = ? ORDER BY code", branch)


def rename(lib, shelf_id, code):
    try:
        lib.update("shelves", get(lib, shelf_id).id, code=_tidy(code))
    except sqlite3.IntegrityError:
        raise Refused(f"there is already a shelf {code}") from None


def set_public(lib, shelf_id, public):
    lib.update("shelves", get(lib, shelf_id).id, public=public)


def retire(lib, shelf_id):
    """Its copies have no shelf until they are given another."""
    lib.run("DELETE FROM shelves WHERE id = ?", get(lib, shelf_id).id)
