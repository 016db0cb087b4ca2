"""The screen behind the counter, which shows who to ring this morning."""

from dataclasses import dataclass

from hiredesk.days import open_days_since

URGENT_FROM_DAYS = 6


@dataclass(frozen=True)
class Call:
    customer: str
    tool: str
    days_late: int
    years_standing: int


def calls_to_make(ledger):
    """Tools that are overdue now, the latest first."""
    calls = []
    for hire in ledger.hires:
        if hire.returned is None and (days_late := open_days_since(hire.due)):
            standing = ledger.customers[hire.customer].years_standing
            calls.append(Call(hire.customer, hire.tool, days_late, standing))
    return sorted(calls, key=lambda call: -call.days_late)


def board(ledger):
    lines = []
    for call in calls_to_make(ledger):
        flag = "!" if call.days_late >= URGENT_FROM_DAYS else " "
        lines.append(
            f"{flag} {call.customer} ({call.years_standing} years with us): "
            f"{call.tool}, {call.days_late} days late"
        )
    return lines or ["Nothing is overdue"]
