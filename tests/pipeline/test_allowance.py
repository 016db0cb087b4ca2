"""Nothing spends by accident, and keys stay in the environment."""

import json

import pytest
from support.endpoint import completion, failure

KEY = "sk-" + "not-a-real-key-" * 2


@pytest.mark.parametrize("typed", ["", "\n", "no\n"])
def test_with_no_allowance_and_no_consent_nothing_is_called(workspace, endpoint, typed):
    workspace.doubling()
    asked = workspace.run("run", status=2, typed=typed).err
    assert "Worst case: 5 calls, at most $" in asked
    assert "benchlock grant" in asked
    assert endpoint.calls == 0


def test_consent_holds_for_one_invocation(workspace, endpoint):
    workspace.doubling()
    workspace.run("run", typed="y\n")
    workspace.run("run", "--again", "why not", status=2)
    assert endpoint.calls == 5


def test_yes_never_raises_a_granted_cap(workspace, endpoint):
    workspace.doubling()
    workspace.run("grant", "--calls", 3)
    for _ in range(2):
        assert "3 of 3 calls used" in workspace.run("run", "--yes", status=3).err
    assert endpoint.calls == 3
    assert workspace.sql("SELECT status, score FROM leaderboard WHERE model = 'mine'") == [
        {"status": "incomplete", "score": None}
    ]


def test_retries_count_against_the_cap(workspace, endpoint):
    workspace.doubling()
    endpoint.script = lambda request: failure(500)
    workspace.run("grant", "--calls", 7)
    workspace.run("run", status=3)
    assert endpoint.calls == 7


def test_a_dollar_cap_holds_and_is_well_used(workspace, endpoint):
    workspace.doubling(40, generation={"max_tokens": 10})
    workspace.run("grant", "--usd", "0.002")
    workspace.run("run", status=3)
    assert 0.0016 < endpoint.calls * 140e-6 <= 0.002


def test_a_dollar_cap_is_refused_for_a_model_with_no_price(workspace, endpoint):
    workspace.doubling()
    workspace.model("unpriced", price=None)
    assert (
        "price is unknown" in workspace.run("grant", "models=[unpriced]", "--usd", 1, status=2).err
    )
    workspace.run("grant", "--usd", 1)
    assert "price is unknown" in workspace.run("run", "models=[unpriced]", status=2).err
    assert endpoint.calls == 0


def test_an_unknown_cost_is_null(workspace):
    workspace.model("mine", price=None)
    workspace.doubling()
    workspace.run("run", "--yes")
    assert workspace.results()["spend"]["total"]["cost_usd"] is None


def test_a_dry_run_needs_no_key_and_shows_what_is_sent(workspace, endpoint):
    workspace.model("mine", api_key_env="ABSENT_KEY")
    workspace.doubling(24, repeats=2, conditions={"polite": {"system": "Be brief."}})
    printed = workspace.run("run", "--dry-run").out
    assert "[system]\nBe brief.\n[user]\nDouble 24\n" in printed
    assert "Total: 48 calls, at most $0.1" in printed
    assert "smallest detectable gap" in printed
    assert endpoint.calls == 0
    assert not (workspace.root / "data").exists()
    assert "ABSENT_KEY" in workspace.run("run", "--yes", status=2).err


@pytest.mark.parametrize(
    "reply", [completion(f"My key is {KEY}"), failure(401, message=f"Bad: {KEY}")]
)
def test_a_key_reaches_no_file_or_message_even_if_echoed(workspace, endpoint, monkeypatch, reply):
    monkeypatch.setenv("MY_KEY", KEY)
    workspace.model("mine", api_key_env="MY_KEY")
    workspace.doubling()
    endpoint.script = lambda request: reply
    printed = workspace.run("run", "--yes", status=None).text
    assert endpoint.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in printed + json.dumps(workspace.sql("FROM calls"))
    files = (path for path in workspace.root.rglob("*") if path.is_file())
    assert not [path for path in files if KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize("unplanned", ["--draft", "repeats=2"])
def test_a_declined_unplanned_run_is_not_told_to_spend_the_planned_one(workspace, unplanned):
    workspace.doubling()
    refusal = workspace.run("run", unplanned, status=2).err
    assert "Add --yes to this" in refusal
    assert "benchlock run experiment=" not in refusal


def test_a_grant_says_when_it_lifts_the_other_cap(workspace):
    workspace.doubling()
    assert not workspace.run("grant", "--usd", 1).err
    assert "cap on dollars is lifted" in workspace.run("grant", "--calls", 9).err
    assert not workspace.run("grant", "--calls", 10).err
    assert "cap on calls is lifted" in workspace.run("grant", "--usd", 1).err
