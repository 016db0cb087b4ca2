"""No part of a statement may depend on the day that it is run."""

from datetime import date

import pytest

from hiredesk.ledger import Customer, Hire, Ledger
from hiredesk.statement import build_statement


def amount_due(joined, returned):
    hire = Hire("C-1", "drill", 1000, date(2020, 3, 2), date(2020, 3, 3), returned)
    ledger = Ledger([Customer("C-1", joined)], [hire])
    return build_statement(ledger, "C-1", date(2020, 3, 5)).due


@pytest.mark.parametrize(("joined", "due"), [(date(2018, 3, 6), 2000), (date(2018, 3, 5), 1800)])
def test_loyalty_is_judged_on_the_statements_date(joined, due):
    assert amount_due(joined, returned=date(2020, 3, 3)) == due


def test_a_later_return_changes_nothing():
    assert amount_due(date(2010, 1, 1), returned=date(2020, 4, 1)) == 1800 + 3000
