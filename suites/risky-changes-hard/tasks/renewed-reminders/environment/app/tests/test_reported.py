from support import County


def test_a_renewed_loan_gets_a_new_reminder(tmp_path):
    county = County(tmp_path)
    loan = county.loans.lend("T1", "ADA", "HBR")
    county.wait(19)
    county.loans.renew("T1")
    county.wait(22)
    subjects = [message.subject for message in county.outbox.of_patron(loan.patron_id)]
    assert subjects == ["Due soon: Tides", "Due soon: Tides"]
