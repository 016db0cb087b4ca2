"""Holding a run to one model, by the name that its replies give."""

import threading
from collections.abc import Iterable

import pyarrow as pa

from benchlock.store.records import Record, of_model

OTHER_MODEL = "other_model"


class ServedName:
    """The first name that a run's replies give is its subject's. Safe to share between threads."""

    def __init__(self, known: Iterable[str], varies: bool) -> None:
        self._known, self._varies = set(filter(None, known)), varies
        self._lock = threading.Lock()

    def checked(self, record: Record) -> Record:
        """A reply of another model is kept and paid for, and answers nothing."""
        if self._varies or not (name := record.served_model):
            return record
        with self._lock:
            self._known = self._known or {name}
        if name in self._known:
            return record
        message = (
            f"its replies now name {name!r:.100}, and its run is of {min(self._known)!r:.100}. "
            "Serve that again to go on, or test the new one under another name. If the name varies "
            "on purpose, say `varies: true` in the model's file, with `benchlock amend` if planned"
        )
        return record._replace(status=None, fault=OTHER_MODEL, message=message)


def served_names(records: pa.Table, used: str | None = None) -> list[str]:
    records = of_model(records, used)
    names = records.filter(records["fault"].is_null())["served_model"]
    return list(names.drop_null().unique().to_pylist())
