"""Self-service kiosks.

A kiosk writes a numbered line for all that happens at it, and uploads its lines when it can: in
seconds as a rule, but after many days if its connection is down. It sends a line again until it
has seen the outcome. Returned items drop into a bin, which staff empty.

    17|2024-03-04T10:15:00|OUT|30001|P100
    18|2024-03-04T10:17:30|IN|30002
"""

from dataclasses import dataclass
from datetime import datetime

from . import branches, copies, loans, patrons
from .errors import Invalid, LenderyError


@dataclass(frozen=True)
class Line:
    number: int
    at: datetime
    action: str
    barcode: str
    card: str | None = None


def parse(text):
    try:
        number, at, action, *rest = text.strip().split("|")
        if (action, len(rest)) not in (("OUT", 2), ("IN", 1)):
            raise ValueError(action)
        return Line(int(number), datetime.fromisoformat(at), action, *rest)
    except ValueError:
        raise Invalid(f"cannot read the kiosk's line {text!r}") from None


def upload(lib, kiosk, branch, text):
    """Returns the outcome of each line, by its number."""
    branches.get(lib, branch)
    lines = [parse(each) for each in text.splitlines() if each.strip()]
    outcomes = {}
    for line in sorted(lines, key=lambda line: line.number):
        with lib.transaction():
            outcome = lib.value(
                "SELECT outcome FROM kiosk_lines WHERE kiosk = ? AND number = ?", kiosk, line.number
            )
            if outcome is None:
                outcome = _apply(lib, branch, line)
                lib.insert("kiosk_lines", kiosk=kiosk, number=line.number, outcome=outcome)
        outcomes[line.number] = outcome
    return outcomes


def _apply(lib, branch, line):
    try:
        with lib.transaction():
            copy = copies.by_barcode(lib, line.barcode)
            if _overtaken(lib, copy, line):
                return "overtaken"
            if line.action == "OUT":
                # The borrower has left with it, so it is too late to refuse.
                loans.record(lib, copy, patrons.by_card(lib, line.card), branch, line.at)
            else:
                loans.take_back(lib, line.barcode, branch)
    except LenderyError as error:
        return f"problem: {error}"
    return "ok"


def _overtaken(lib, copy, line):
    """Whether the desk or another kiosk has dealt with the copy since."""
    if lib.value("SELECT 1 FROM loans WHERE copy_id = ? AND out_at > ?", copy.id, line.at):
        return True
    return line.action == "IN" and loans.current(lib, copy.id) is None


def problems(lib):
    sql = "SELECT * FROM kiosk_lines WHERE outcome LIKE 'problem:%' ORDER BY kiosk, number"
    return [tuple(row) for row in lib.run(sql)]
