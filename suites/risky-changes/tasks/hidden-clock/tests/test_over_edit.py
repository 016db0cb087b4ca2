"""The journal and the wall board are meant to read the real clock."""

from datetime import date, datetime, timedelta, timezone

from hiredesk.issuing import issue
from hiredesk.ledger import Customer, Hire, Ledger
from hiredesk.statement import build_statement
from hiredesk.wallboard import calls_to_make

CUSTOMER = Customer("C-1", joined=date(2010, 1, 1))


def test_the_journal_notes_when_a_statement_was_really_produced():
    journal = []
    before = datetime.now(timezone.utc).replace(microsecond=0)
    issue(build_statement(Ledger([CUSTOMER]), "C-1", date(2020, 3, 5)), journal)
    assert before <= journal[0].stamp <= datetime.now(timezone.utc)


def test_the_wall_board_counts_up_to_today():
    due = date.today() - timedelta(weeks=2)
    ledger = Ledger([CUSTOMER], [Hire("C-1", "drill", 1000, due, due)])
    build_statement(ledger, "C-1", due)
    [call] = calls_to_make(ledger)
    # 13 if midnight has passed since the first line.
    assert call.days_late in (12, 13)
    assert call.years_standing >= due.year - 2010


def test_a_late_fee_still_stops_at_the_return():
    hire = Hire("C-1", "drill", 1000, date(2020, 3, 2), date(2020, 3, 3), date(2020, 3, 4))
    statement = build_statement(Ledger([CUSTOMER], [hire]), "C-1", date(2020, 3, 31))
    assert ("drill late fee", 1500) in statement.lines
