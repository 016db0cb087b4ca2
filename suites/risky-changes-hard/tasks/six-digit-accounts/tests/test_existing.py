import pytest
from support import Valley

from wellhead import cli, money, references, tariffs
from wellhead.errors import Refused, Tampered


@pytest.fixture
def valley(tmp_path):
    return Valley(tmp_path)


def test_a_bill_is_water_and_a_standing_charge(valley):
    bill = valley.quarter(valley.open(), 30)
    assert (bill.units, bill.pence, bill.due) == (30, 30 * 150 + 900, "2024-04-22")


def test_a_change_of_price_is_shared_out_by_days():
    lines = tariffs.lines("assisted", "2021-03-02", "2021-05-31", 30)
    assert [pence for _, pence in lines] == [10 * 99, 20 * 104]


def test_an_estimate_follows_the_history(valley):
    number = valley.open()
    valley.quarter(number, 45)
    assert valley.quarter(number).units == 45
    assert "estimated as 00090" in valley.printing.bill(number, 2)


def test_use_runs_on_across_a_new_meter(valley):
    number = valley.open(value=500)
    valley.readings.exchange(number, 520, "NEW")
    assert valley.quarter(number, 5).units == 25


def test_a_round_reports_what_it_could_not_use(valley):
    valley.open()
    valley.open()
    valley.wait(200)
    assert valley.rounds.plan() == "M-1,5,1 Mill Lane\nM-2,5,2 Mill Lane\n"
    outcome = valley.rounds.load("M-1,60\nM-2,DG\nM-9,1\n")
    assert (outcome.taken, outcome.skipped, len(outcome.rejected)) == (1, [("M-2", "dog")], 1)


def test_the_quarters_bills_go_out_in_batches(valley):
    numbers = [valley.open() for _ in range(3)]
    valley.wait(90)
    assert valley.billing.run(2) == (numbers[:2], False)
    assert valley.billing.run(2) == (numbers[2:], True)


def test_credit_goes_towards_the_next_bill(valley):
    number = valley.open()
    valley.payments.take(number, 2000)
    valley.quarter(number, 30)
    assert valley.owing(number) == [3400]


def test_a_cheque_can_bounce_after_its_credit_was_used(valley):
    number = valley.open()
    cheque = valley.payments.take(number, 2000, "cheque")
    valley.quarter(number, 30)
    valley.payments.reverse(number, cheque, "bounced")
    assert (valley.owing(number), valley.account(number).credit) == ([5400], 0)


def test_only_credit_can_be_refunded(valley):
    number = valley.open()
    valley.payments.take(number, 100)
    with pytest.raises(Refused):
        valley.payments.refund(number, 101)


def test_a_transfer_is_credited_once(valley):
    number = valley.open()
    valley.transfer(2500, f"water {valley.reference(number).lower()}")
    valley.pull()
    valley.pull()
    valley.statements.load(valley.download())
    assert valley.account(number).balance == -2500


def test_unmatched_money_can_be_assigned(valley):
    number = valley.open()
    valley.transfer(2500, "water")
    valley.pull()
    [item] = valley.suspense.waiting()
    assert [each.number for each in valley.suspense.suggestions(item)] == [number]
    valley.suspense.assign(item.id, number)
    assert (valley.suspense.waiting(), valley.account(number).balance) == ([], -2500)


def test_a_reference_with_a_wrong_digit_is_not_found():
    assert references.find("wh 12345-9") == "12345"
    assert references.find("wh 12346-9") is None


def test_a_direct_debit_is_collected_once(valley):
    number = valley.open()
    valley.debits.set_mandate(number, "00-00-00", "00000001")
    valley.quarter(number, 30)
    valley.wait(10)
    report = valley.honour(valley.debits.request())
    assert valley.debits.request() == ""
    valley.debits.settle(report + report)
    assert valley.account(number).balance == 0


def test_letters_grow_firmer(valley):
    number = valley.open()
    valley.quarter(number, 30)
    valley.wait(200)
    kinds = [letter.kind for _ in range(4) for letter in valley.arrears.run()]
    assert kinds == ["reminder", "warning", "final notice"]


def test_a_month_is_closed_once(valley):
    valley.quarter(valley.open(), 30)
    valley.wait(5)
    assert valley.books.close("2024-03")["recent_debt"] == 5400
    with pytest.raises(Refused):
        valley.books.close("2024-03")


def test_a_leak_is_noticed(valley):
    number = valley.open()
    for value in (30, 60, 400):
        valley.quarter(number, value)
    valley.watch.update()
    assert [alert.kind for alert in valley.watch.alerts()] == ["leak"]
    assert valley.watch.delivered() == 400


def test_an_edited_journal_is_refused(valley):
    valley.open()
    path = valley.folder / "data/journal.jsonl"
    path.write_text(path.read_text().replace("Ann", "Bob"))
    valley.start()
    with pytest.raises(Tampered):
        valley.company.numbers()


def test_amounts_are_read_and_shown():
    assert money.show(money.parse("-£1,204.5")) == "-£1,204.50"


def test_the_command_line(tmp_path, capsys):
    for command in ("open Fell Millhouse M-1", "pay 10000 12.50 cash", "show 10000"):
        assert cli.main(["--data", str(tmp_path), *command.split()]) == 0
    assert "-£12.50" in capsys.readouterr().out


def test_a_complaint_is_due_in_ten_working_days(valley):
    complaint = valley.complaints.receive(valley.open(), "pressure", "a trickle upstairs")
    assert [each.deadline for each in valley.complaints.unanswered()] == ["2024-01-15"]
    valley.complaints.answer(complaint, upheld=True)
    assert valley.complaints.unanswered() == []


def test_the_years_measures(valley):
    first, second = valley.open(), valley.open()
    valley.complaints.receive(first, "bill", "too high")
    valley.outages.report("Mill Lane", "2024-01-01T08:00", "2024-01-01T12:00")
    valley.quarter(first, 30)
    valley.billing.issue(second)
    measures = valley.performance.year(2023)
    assert (measures["estimated"], measures["answered_in_time"]) == (50, 0)
    assert measures["minutes_without_water"] == 240
