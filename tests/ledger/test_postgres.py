"""Locks and transactions, when connections and the server come and go."""

import threading

import pytest
from support.faults import wait_until
from support.postgres import PASSWORD, free_port

from benchlock.ledger import postgres as backend
from benchlock.ledger.database import LedgerError
from benchlock.ledger.ledger import Entry, Ledger
from benchlock.store.records import Record


@pytest.fixture
def no_heartbeat(monkeypatch):
    """The holder notices nothing until the test makes it."""
    monkeypatch.setattr(backend, "_HEARTBEAT_S", 3600)


def test_a_lock_ends_with_its_connection(postgres):
    with Ledger(postgres.url) as other:
        with Ledger(postgres.url) as holder:
            assert holder.database.try_lock("run")
        wait_until(lambda: other.database.try_lock("run"))


def test_after_a_restart_a_lock_is_kept_for_its_holder(postgres, monkeypatch, no_heartbeat):
    monkeypatch.setattr(backend, "GRACE_S", 3600.0)
    with Ledger(postgres.url) as holder, Ledger(postgres.url) as rival:
        holder.database.try_lock("run")
        postgres.crash()
        postgres.start()
        assert not rival.database.try_lock("run")

        holder.query("SELECT 1")
        monkeypatch.setattr(backend, "GRACE_S", 0.0)
        assert not rival.database.try_lock("run")
        assert (holder.database.holds("run"), holder.database.fault()) == (True, None)


def test_an_idle_holder_retakes_its_lock(postgres):
    locks = "SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory'"
    with Ledger(postgres.url) as holder:
        holder.database.try_lock("run")
        postgres.cut_connections()
        wait_until(lambda: postgres.query(f"{locks} AND state = 'idle'"))


@pytest.mark.parametrize("rival_is_done", [False, True])
def test_a_holder_learns_that_another_has_had_its_lock(postgres, no_heartbeat, rival_is_done):
    with Ledger(postgres.url) as holder, Ledger(postgres.url) as rival:
        holder.database.try_lock("run")
        postgres.cut_connections()
        assert rival.database.try_lock("run")
        if rival_is_done:
            rival.database.unlock("run")

        rival.grant("a", 5, None)
        entry = Entry("run", Record("id", "1", 0, "try", 0, request=b"{}"))
        assert holder.settle_and_reserve("a", [], [entry]) == [False]
        assert not holder.database.holds("run")
        assert "took the run over" in holder.database.fault()
        holder.database.unlock("run")
        assert holder.database.try_lock("run") == rival_is_done


def test_a_commit_whose_answer_was_lost_counts_once(postgres, monkeypatch):
    commit, lost = backend._alone, []

    def lose_the_first_answer(connection, work):
        result = commit(connection, work)
        if not lost:
            lost.append(result)
            postgres.cut_connections()
            connection.execute("SELECT 1")
        return result

    with Ledger(postgres.url) as ledger:
        ledger.grant("a", 1, None)
        monkeypatch.setattr(backend, "_alone", lose_the_first_answer)
        entry = Entry("run", Record("id", "1", 0, "try", 0, charged_nanos=7, request=b"{}"))
        assert ledger.settle_and_reserve("a", [], [entry]) == lost[0] == [True]
        assert (ledger.allowance("a").calls, ledger.allowance("a").nanos) == (1, 7)


def test_many_may_be_the_first_user(postgres):
    opened = []

    def use():
        with Ledger(postgres.url) as ledger:
            opened.append(ledger.query("SELECT count(*) FROM meta"))

    threads = [threading.Thread(target=use) for _ in range(6)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert opened == [[(1,)]] * 6


def test_a_server_that_stays_away_is_given_up(postgres, monkeypatch):
    monkeypatch.setattr(backend, "PATIENCE_S", 0.3)
    with Ledger(postgres.url) as ledger:
        postgres.crash()
        with pytest.raises(LedgerError, match="cannot be reached"):
            ledger.allowance("a")


def test_purging_keeps_what_stands(postgres):
    with Ledger(postgres.url) as ledger:
        ledger.query("INSERT INTO files VALUES ('a', 'b', ?)", b"kept")
        before = ledger.query("SELECT pg_relation_filepath('files')")
        ledger.database.purge()
        assert ledger.query("SELECT pg_relation_filepath('files')") != before
        assert ledger.query("SELECT content FROM files") == [(b"kept",)]


def test_mistakes_get_one_line_without_the_password(workspace, postgres, monkeypatch):
    workspace.doubling()
    wrong = PASSWORD[::-1]
    monkeypatch.setenv("PGPASSWORD", wrong)
    for url, status, cause in [
        (postgres.url, 3, "password authentication failed"),
        (f"postgresql://127.0.0.1:{free_port()}/none", 3, "Connection refused"),
        (f"{postgres.url}?no_such=1", 3, "no_such"),
        (postgres.url.replace("@", f":{wrong}@"), 2, "a secret belongs in the environment"),
    ]:
        said = workspace.run("grant", "--calls", 1, f"execution.ledger='{url}'", status=status).text
        assert cause in said
        assert wrong not in said
        assert said.count("\n") == 1
