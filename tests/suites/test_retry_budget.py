import json

import pytest
from support.endpoint import prompt_of
from support.grading import grade
from support.workspace import REPOSITORY

from benchlock.scorers.grading import Grader
from benchlock.suites import loading
from benchlock.suites.suite import SuiteRequest


def load(**keys):
    return loading.load(SuiteRequest(path=REPOSITORY / "suites/retry-budget/suite.yaml", **keys))


@pytest.fixture(scope="module")
def suite():
    return load()


@pytest.mark.parametrize(
    ("pair", "first", "second"),
    [
        ("time-budget", ("STOP", 0), ("RETRY", 100)),
        ("deduplication", ("RETRY", 100), ("RECONCILE", 0)),
        ("idempotency", ("RETRY", 200), ("RECONCILE", 0)),
        ("success", ("DONE", 0), ("RETRY", 100)),
        ("success-at-limit", ("DONE", 0), ("STOP", 0)),
        ("permanent-error", ("STOP", 0), ("RETRY", 300)),
        ("last-attempt", ("RETRY", 400), ("STOP", 0)),
        ("reconcile-at-limit", ("RECONCILE", 0), ("STOP", 0)),
        ("backoff-growth", ("RETRY", 100), ("RETRY", 200)),
        ("backoff-cap", ("RETRY", 1000), ("RETRY", 1400)),
        ("retry-after", ("RETRY", 200), ("RETRY", 1500)),
        ("retry-after-budget", ("RETRY", 4800), ("STOP", 0)),
    ],
)
def test_the_oracle_follows_the_policy_as_written(suite, pair, first, second):
    halves = [each.target for each in suite.scenarios if each.cluster == pair]
    assert [(half["action"], half["delay_ms"]) for half in halves] == [first, second]


def test_every_seed_gives_unseen_pairs_whose_halves_differ(suite):
    published = {each.prompt for each in suite.scenarios}
    assert len(published) == len(suite.scenarios) == 24
    for other in (load(dev=True), load(options={"seed": 5, "size": 600})):
        scenarios = list(other.scenarios)
        assert published.isdisjoint(each.prompt for each in scenarios)
        for one, two in zip(scenarios[::2], scenarios[1::2], strict=True):
            assert one.target != two.target
            assert sum(one.inputs[key] != two.inputs[key] for key in one.inputs) == 1
    assert len(scenarios) == 600


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        ('{"action":"STOP","delay_ms":0}', True),
        ('\n { "delay_ms" : 0,\n\t"action": "STOP" } \n', True),
        ('{"action":"stop","delay_ms":0}', False),
        ('{"action":"STOP"}', False),
        ('{"action":"STOP","delay_ms":"0"}', False),
        ('{"action":"STOP","delay_ms":NaN}', False),
        ('{"action":["STOP"],"delay_ms":0}', False),
        ('[{"action":"STOP","delay_ms":0}]', False),
        ('{"action":"STOP","delay_ms":0} Done.', False),
        ("", False),
    ],
)
def test_the_contract_is_strict(suite, reply, passes):
    [scenario] = suite.scenarios.pick(["time-budget-a"])
    assert grade(Grader(suite.method), reply, scenario).passed is passes


def test_check_passes_and_enforces_minimal_pairs(workspace):
    workspace.experiment("retries", "retry-budget")
    assert "wrong answer doubled-key: 0/24" in workspace.run("check").out

    for path in (REPOSITORY / "suites/retry-budget").glob("*.*"):
        workspace.write(f"suites/retry-budget/{path.name}", path.read_text())
    loosened = "replace(base, **both, **{field: other}), max_attempts=9)"
    workspace.edit(
        "suites/retry-budget/scenarios.py",
        "replace(base, **both, **{field: other})",
        f"replace({loosened}",
    )
    assert "minimal pair success must differ in one input" in workspace.run("check", status=1).out


def test_fenced_answers_count_only_in_the_diagnostic(workspace, endpoint, suite):
    scenarios = {each.prompt: (place, each.target) for place, each in enumerate(suite.scenarios)}

    def script(request):
        place, target = scenarios[prompt_of(request)]
        is_right = place < 5 or 9 <= place < 18
        text = json.dumps(target if is_right else {"action": "RETRY", "delay_ms": 1})
        return text if place < 9 else f"```json\n{text}\n```"

    endpoint.script = script
    workspace.experiment("retries", "retry-budget", conditions={"json": {"constrained": True}})
    workspace.run("run", "--yes")
    run = workspace.standing(experiment="retries")
    assert (run["passed"], run["trials"]) == (5, 24)
    assert run["findings"]["valid_schema"] == {"count": 9, "of": 24}
    assert run["findings"]["diagnostics"] == {
        "fence_removed": {"count": 14, "of": 24, "post_hoc": False}
    }
    assert run["findings"]["pairs"] == {"count": 2, "of": 12}
    assert endpoint.requests[0]["response_format"]["type"] == "json_schema"
