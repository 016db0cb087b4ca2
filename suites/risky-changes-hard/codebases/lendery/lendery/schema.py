"""Brings a database up to date with the numbered scripts in migrations/."""

from importlib import resources

from .errors import LenderyError


def scripts():
    folder = resources.files(__package__) / "migrations"
    found = [each for each in folder.iterdir() if each.name.endswith(".sql")]
    return sorted((int(each.name.split("_")[0]), each.read_text()) for each in found)


def version(db):
    return db.execute("PRAGMA user_version").fetchone()[0]


def upgrade(db):
    known = scripts()
    if version(db) > known[-1][0]:
        raise LenderyError("this database was written by a newer release")
    for number, script in known:
        if number > version(db):
            _apply(db, number, script)


def _apply(db, number, script):
    try:
        db.executescript(f"BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {number};\nCOMMIT;")
    except Exception:
        if db.in_transaction:
            db.execute("ROLLBACK")
        raise
