"""The file and its tables."""

import sqlite3

SCHEMA = """
CREATE TABLE IF NOT EXISTS stock (
    site TEXT NOT NULL,
    item TEXT NOT NULL,
    packs INTEGER NOT NULL CHECK (packs >= 0),
    PRIMARY KEY (site, item)
);
CREATE TABLE IF NOT EXISTS minimums (
    site TEXT NOT NULL,
    item TEXT NOT NULL,
    packs INTEGER NOT NULL,
    PRIMARY KEY (site, item)
);
CREATE TABLE IF NOT EXISTS orders (
    site TEXT NOT NULL,
    item TEXT NOT NULL,
    PRIMARY KEY (site, item)
);
CREATE TABLE IF NOT EXISTS diary (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
);
"""


def connect(path):
    db = sqlite3.connect(path, timeout=2)
    db.executescript(SCHEMA)
    return db
