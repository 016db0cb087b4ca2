"""A file for each finished day, which the county treasurer books and cannot take back."""

import csv
from datetime import date
from pathlib import Path

from .branches import DAY

ACCOUNTS = {
    "fine": "4410",
    "waiver": "4419",
    "hold_fee": "4420",
    "replacement": "4430",
    "payment": "1100",
}


def totals(lib, day):
    sql = "SELECT kind, sum(pence) FROM ledger WHERE posted_on = ? GROUP BY kind ORDER BY kind"
    return [(ACCOUNTS[kind], pence) for kind, pence in lib.run(sql, day)]


def _first_unsent(lib):
    if last := lib.mark("treasury"):
        return date.fromisoformat(last) + DAY
    first = lib.value("SELECT min(posted_on) FROM ledger")
    return date.fromisoformat(first) if first else lib.today()


def export(lib, folder):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    written, day = 0, _first_unsent(lib)
    while day < lib.today():
        if lines := totals(lib, day):
            with (folder / f"libraries-{day}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([("account", "pence"), *lines])
            written += 1
        lib.set_mark("treasury", day)
        day += DAY
    return written
