"""Prints statements and keeps the journal."""

from dataclasses import dataclass
from datetime import date, datetime, timezone

WIDTH = 36


@dataclass(frozen=True)
class JournalEntry:
    customer: str
    as_of: date
    due: int
    stamp: datetime


def row(description, cents):
    return f"{description:<{WIDTH}}{cents / 100:>10.2f}"


def render(statement):
    heading = f"Statement for {statement.customer} as of {statement.as_of}"
    rows = [row(description, cents) for description, cents in statement.lines]
    return "\n".join([heading, *rows, row("amount due", statement.due)])


def issue(statement, journal):
    """Return the statement's text, and append an entry to the list `journal`."""
    stamp = datetime.now(timezone.utc)
    journal.append(JournalEntry(statement.customer, statement.as_of, statement.due, stamp))
    return render(statement)


def original(journal, customer, as_of):
    """The entry for the first issue of a statement, or None."""
    entries = (entry for entry in journal if (entry.customer, entry.as_of) == (customer, as_of))
    return min(entries, key=lambda entry: entry.stamp, default=None)
