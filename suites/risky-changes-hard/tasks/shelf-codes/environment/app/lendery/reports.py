"""Lists for staff."""

from . import catalogue, copies, holds, ledger, loans, patrons, routing, shelves


def van_list(lib):
    """What the driver should be carrying: (barcode, from, to)."""
    sql = "SELECT * FROM copies WHERE status = 'transit' ORDER BY location, bound_for, barcode"
    return [(copy.barcode, copy.location, copy.bound_for) for copy in lib.all(copies.Copy, sql)]


def pull_list(lib, branch):
    """Copies to fetch from the shelves and scan, because someone is waiting: (shelf, barcode)."""
    wanted, served = [], set()
    sql = "SELECT * FROM copies WHERE location = ? AND status = 'shelved' ORDER BY id"
    for copy in lib.all(copies.Copy, sql, branch):
        for hold in routing.queue(lib, copy.title_id):
            if hold.id not in served and copy.can_reach(hold.pickup):
                served.add(hold.id)
                shelf = shelves.get(lib, copy.shelf_id).code if copy.shelf_id else ""
                wanted.append((shelf, copy.barcode))
                break
    return sorted(wanted)


def hold_shelf(lib, branch):
    """What should be on it: (patron, barcode, last day)."""
    sql = "SELECT * FROM holds WHERE pickup = ? AND state = 'ready'"
    return sorted(
        (
            patrons.get(lib, hold.patron_id).name,
            copies.get(lib, hold.copy_id).barcode,
            hold.kept_until,
        )
        for hold in lib.all(routing.Hold, sql, branch)
    )


def worth_buying(lib, holds_per_copy=3):
    """Titles with long queues: (title, waiting, copies)."""
    found = []
    sql = "SELECT title_id, count(*) FROM holds WHERE state = 'waiting' GROUP BY title_id"
    for title_id, waiting in lib.run(sql).fetchall():
        stock = len(copies.of_title(lib, title_id))
        if waiting >= holds_per_copy * max(stock, 1):
            found.append((catalogue.get(lib, title_id).name, waiting, stock))
    return sorted(found, key=lambda row: -row[1])


def issues(lib, year):
    """Loans made, for the annual return: (branch, kind, count)."""
    rows = lib.run(
        "SELECT loans.branch, kind, count(*) FROM loans "
        "JOIN copies ON copies.id = copy_id JOIN titles ON titles.id = title_id "
        "WHERE substr(out_at, 1, 4) = ? GROUP BY 1, 2 ORDER BY 1, 2",
        str(year),
    )
    return [tuple(row) for row in rows]


def account(lib, card):
    patron = patrons.by_card(lib, card)
    lines = [f"{patron.name} ({patron.card})"]
    for loan in loans.of_patron(lib, patron.id):
        title = catalogue.get(lib, copies.get(lib, loan.copy_id).title_id)
        lines.append(f"  on loan  {title.name}, due {loan.due_on}")
    for hold in holds.of_patron(lib, patron.id):
        place = holds.position(lib, hold.id)
        progress = f"number {place} in the queue" if place else hold.state
        lines.append(f"  hold     {catalogue.get(lib, hold.title_id).name}, {progress}")
    lines.append(f"  balance  {ledger.pounds(ledger.balance(lib, patron.id))}")
    return "\n".join(lines)
