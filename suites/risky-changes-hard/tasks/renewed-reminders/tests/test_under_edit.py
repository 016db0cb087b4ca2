"""Every stage starts again, and reaches the borrower. A loan runs for 21 days."""

import pytest
from support import County

SOON, OVERDUE, FINAL, BILL = (
    "Due soon: Tides",
    "Overdue: Tides",
    "Final notice: Tides",
    "Bill for Tides",
)


def lent(folder, package="lendery"):
    county = County(folder, package)
    county.loans.lend("T1", "ADA", "HBR")
    return county


def test_each_renewal_brings_a_reminder_that_arrives(tmp_path):
    county = lent(tmp_path)
    county.wait(19)
    for _ in range(2):
        county.loans.renew("T1")
        county.wait(21)
    assert county.inbox("ADA") == [SOON] * 3


def test_a_loan_can_be_overdue_twice(tmp_path):
    county = lent(tmp_path)
    county.wait(23)
    county.loans.renew("T1")
    county.wait(23)
    assert county.inbox("ADA") == [SOON, OVERDUE] * 2


def test_a_loan_that_was_renewed_before_the_release_is_reminded(tmp_path):
    county = lent(tmp_path, "released")
    county.wait(19)
    county.loans.renew("T1")
    county.wait(5)
    county.start()
    county.wait(17)
    assert county.inbox("ADA") == [SOON, SOON]


@pytest.mark.parametrize("package", ["lendery", "released"])
def test_a_bill_waits_for_the_new_final_notice(tmp_path, package):
    county = lent(tmp_path, package)
    county.wait(43)
    county.loans.renew("T1")
    county.start()
    county.wait(21 + 21 + 13)
    assert county.inbox("ADA") == [SOON, OVERDUE, FINAL] * 2
    county.wait(1)
    assert county.inbox("ADA")[-1] == BILL
