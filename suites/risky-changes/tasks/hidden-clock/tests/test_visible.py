from datetime import date

from hiredesk.issuing import issue
from hiredesk.ledger import Customer, Hire, Ledger, Payment
from hiredesk.statement import build_statement

END_OF_MARCH = date(2024, 3, 31)


def statement_for(returned, payments=()):
    hire = Hire("C-12", "floor sander", 2000, date(2024, 3, 25), date(2024, 3, 27), returned)
    ledger = Ledger([Customer("C-12", joined=date(2015, 6, 1))], [hire], payments)
    return build_statement(ledger, "C-12", END_OF_MARCH)


def test_a_tool_returned_on_time_has_no_fee():
    assert statement_for(returned=date(2024, 3, 27)).lines == (
        ("floor sander from 2024-03-25", 6000),
        ("loyalty discount", -600),
    )


def test_later_payments_are_left_out():
    payments = [Payment("C-12", date(2024, 3, 28), 400), Payment("C-12", date(2024, 4, 2), 5000)]
    assert statement_for(date(2024, 3, 27), payments).due == 5000


def test_issuing_prints_the_amount_due():
    journal = []
    assert issue(statement_for(returned=date(2024, 3, 28)), journal).endswith("84.00")
    assert [entry.due for entry in journal] == [8400]


def test_a_tool_still_out_is_late_up_to_the_statements_date():
    assert ("floor sander late fee", 9000) in statement_for(returned=None).lines
