"""The ledger against a plain model of it, on both databases."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    rule,
    run_state_machine_as_test,
)

from benchlock.ledger.ledger import Entry, Ledger, journal_records
from benchlock.store.records import ANSWERED, Record, new_id

prices = st.none() | st.integers(0, 40)


def reservation(run_id, charged, scenario_id="1", request=b"{}"):
    record = Record(new_id(), scenario_id, 0, new_id(), 0, charged_nanos=charged, request=request)
    return Entry(run_id, record)


def answer(entry, charged, response=b"{}"):
    changes = {"status": ANSWERED, "charged_nanos": charged, "response": response}
    return entry._replace(record=entry.record._replace(**changes))


class Accounts(RuleBasedStateMachine):
    def __init__(self, ledger):
        super().__init__()
        self.ledger = ledger
        self.name = new_id()
        self.caps = None
        self.journal = {}
        self.in_flight = []
        self.last_commit = None

    def charges(self):
        return [entry.record.charged_nanos or 0 for entry in self.journal.values()]

    def fits(self, price):
        if self.caps is None:
            return False
        calls, nanos = self.caps
        return (calls is None or len(self.journal) < calls) and (
            nanos is None or (price is not None and sum(self.charges()) + price <= nanos)
        )

    @rule(calls=st.none() | st.integers(0, 12), nanos=st.none() | st.integers(0, 200))
    def grant(self, calls, nanos):
        self.ledger.grant(self.name, calls, nanos)
        self.caps = calls, nanos

    @rule(
        replies=st.lists(st.tuples(st.integers(0, 40), st.binary(max_size=4)), max_size=3),
        wanted=st.lists(st.tuples(prices, st.text(max_size=3), st.binary(max_size=4)), max_size=4),
    )
    def commit(self, replies, wanted):
        settle = [answer(self.in_flight.pop(), *reply) for reply in replies[: len(self.in_flight)]]
        self.journal |= {entry.record.record_id: entry for entry in settle}
        self.last_commit = settle, [reservation(self.name, *each) for each in wanted]
        self.send_the_last_commit()

    @rule()
    def send_the_last_commit(self):
        """Again, as after a lost connection. What it reserved before stands, under any cap."""
        if self.last_commit is None:
            return
        expected = []
        for entry in self.last_commit[1]:
            if entry.record.record_id not in self.journal and self.fits(entry.record.charged_nanos):
                self.journal[entry.record.record_id] = entry
                self.in_flight.append(entry)
            expected.append(entry.record.record_id in self.journal)
        assert self.ledger.settle_and_reserve(self.name, *self.last_commit) == expected

    @invariant()
    def the_allowance_is_the_sum_of_the_journal(self):
        if allowance := self.ledger.allowance(self.name):
            assert (allowance.calls, allowance.nanos) == (len(self.journal), sum(self.charges()))

    def teardown(self):
        records = [entry.record for entry in self.journal.values()]
        rows = self.ledger.query(
            "SELECT fields, request, response, evidence FROM journal WHERE run_id = ?", self.name
        )
        assert journal_records(rows) == sorted(records)
        answered = {record.scenario_id for record in records if record.status}
        for scenario_id in {record.scenario_id for record in records}:
            assert self.ledger.is_answered(self.name, scenario_id, 0) == (scenario_id in answered)


def test_the_ledger_agrees_with_its_model(location):
    limits = settings(
        max_examples=25,
        stateful_step_count=15,
        deadline=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    with Ledger(location) as ledger:
        run_state_machine_as_test(lambda: Accounts(ledger), settings=limits)


def test_a_reply_that_comes_after_its_reservation_was_sealed_is_not_charged_twice(location):
    with Ledger(location) as ledger:
        ledger.grant("a", 5, None)
        entry = reservation("run", 30)
        ledger.settle_and_reserve("a", [], [entry])
        ledger.query("DELETE FROM journal")
        ledger.settle_and_reserve("a", [answer(entry, 10)], [])

        assert (ledger.allowance("a").calls, ledger.allowance("a").nanos) == (1, 30)
        assert ledger.is_answered("run", "1", 0)


def test_a_batch_may_be_larger_than_one_statement(location):
    with Ledger(location) as ledger:
        ledger.grant("a", 1_100, None)
        admitted = ledger.settle_and_reserve("a", [], [reservation("run", 1) for _ in range(1_200)])
        assert admitted == [True] * 1_100 + [False] * 100
        assert ledger.query("SELECT count(*) FROM journal") == [(1_100,)]


def test_a_lock_has_one_holder(location):
    with Ledger(location) as one, Ledger(location) as other:
        assert one.database.try_lock("run")
        assert not one.database.try_lock("run")
        assert not other.database.try_lock("run")
        assert other.database.try_lock("another run")
        one.database.unlock("run")
        assert other.database.try_lock("run")
