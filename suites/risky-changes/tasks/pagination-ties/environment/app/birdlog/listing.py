"""Sightings, a page at a time."""

from typing import NamedTuple

from birdlog import cursors


class Page(NamedTuple):
    sightings: list
    next: str | None


def newest_first(store, limit, cursor=None, species=None):
    conditions, parameters = filters(species)
    if cursor:
        conditions.append("seen_at < ?")
        parameters += cursors.decode(cursor, 1)
    rows = fetch(store, conditions, parameters, "seen_at DESC", limit)
    return page_of(rows, limit, lambda last: cursors.encode(last.seen_at))


def oldest_first(store, limit, cursor=None, species=None):
    conditions, parameters = filters(species)
    if cursor:
        conditions.append("seen_at > ?")
        parameters += cursors.decode(cursor, 1)
    rows = fetch(store, conditions, parameters, "seen_at", limit)
    return page_of(rows, limit, lambda last: cursors.encode(last.seen_at))


def filters(species):
    return (["species = ?"], [species]) if species else ([], [])


def fetch(store, conditions, parameters, order, limit):
    """One row more than the limit, which shows whether another page follows."""
    where = " AND ".join(conditions) or "1"
    return store.select(f"WHERE {where} ORDER BY {order} LIMIT ?", [*parameters, limit + 1])


def page_of(rows, limit, cursor_after):
    shown = rows[:limit]
    return Page(shown, cursor_after(shown[-1]) if len(rows) > limit else None)
