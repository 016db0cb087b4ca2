"""What we write to patrons, and when."""

from . import branches, catalogue, copies, outbox, patrons

# Days from the due date on which each reminder falls due.
STAGES = {"soon": -3, "overdue": 1, "final": 21}

SUBJECTS = {
    "soon": "Due soon: {title}",
    "overdue": "Overdue: {title}",
    "final": "Final notice: {title}",
    "bill": "Bill for {title}",
    "ready": "Ready at {branch}: {title}",
}

BODIES = {
    "soon": "{title} is due back on {day}. You can return it to any branch, or renew it.",
    "overdue": "{title} was due back on {day}. Please return or renew it.",
    "final": "{title} was due back on {day}. Unless we have it in two weeks, we will bill you.",
    "bill": "We have not had {title} back, and have charged {amount} to replace it.",
    "ready": "{title} is waiting for you at {branch}. We will keep it until {day}.",
}


def _spelled(day):
    return f"{day.day} {day:%B %Y}"


def _write(lib, kind, key, patron_id, title_id, **facts):
    facts["title"] = catalogue.get(lib, title_id).name
    greeting = f"Dear {patrons.get(lib, patron_id).name},"
    body = f"{greeting}\n\n{BODIES[kind].format(**facts)}\n\nCounty Libraries\n"
    return outbox.put(lib, key, patron_id, SUBJECTS[kind].format(**facts), body)


def stage(loan, day):
    """The last one reached, so that a night on which nothing ran is made up for."""
    reached = [kind for kind, days in STAGES.items() if (day - loan.due_on).days >= days]
    return reached[-1] if reached else None


def remind(lib, loan):
    kind = stage(loan, lib.today())
    if kind is None:
        return False
    title_id = copies.get(lib, loan.copy_id).title_id
    key = f"{kind}/{loan.id}"
    return _write(lib, kind, key, loan.patron_id, title_id, day=_spelled(loan.due_on))


def bill(lib, loan, amount):
    title_id = copies.get(lib, loan.copy_id).title_id
    _write(lib, "bill", f"bill/{loan.id}", loan.patron_id, title_id, amount=amount)


def hold_ready(lib, hold, branch, last_day):
    key = f"ready/{hold.id}"
    name = branches.get(lib, branch).name
    _write(lib, "ready", key, hold.patron_id, hold.title_id, branch=name, day=_spelled(last_day))
