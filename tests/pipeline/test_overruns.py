"""Dollars hold, as billed at the endpoint, when calls cost more than their worst case."""

import re

import pytest
from support.endpoint import completion, failure
from support.faults import Command, Gate, bill
from support.workspace import double, number_in

SIZE = 50


def billing(**usage):
    def script(request):
        reply = completion(double(request))
        reply.body["usage"] |= usage
        return reply

    return script


def dollars_shown(outcome):
    return float(re.search(r"at most \$([\d.]+)", outcome.err)[1])


@pytest.mark.parametrize(
    ("usage", "each_usd", "cause"),
    [
        ({"completion_tokens": 15_000}, 0.0601, "wrote 15,000 tokens where max_tokens is 1,000"),
        ({"completion_tokens": 50_000}, 0.2001, "wrote 50,000 tokens"),
        ({"prompt_tokens": 30_000}, 0.03004, "counted 30,000 input tokens"),
        ({"cost": 0.05}, 0.05, "states a cost above the model's price"),
    ],
)
def test_yes_holds_the_dollars_that_it_shows(workspace, endpoint, usage, each_usd, cause):
    workspace.doubling(SIZE, generation={"max_tokens": 1000})
    endpoint.script = billing(**usage)
    said = workspace.run("run", "--yes", status=3)
    assert endpoint.calls == dollars_shown(said) // each_usd
    assert said.err.count(cause) == 1
    assert "it was for this once" in said.err
    assert workspace.standing()["answered"] == endpoint.calls


def test_a_call_that_alone_passes_the_cap_is_the_last(workspace, endpoint):
    workspace.doubling(SIZE, generation={"max_tokens": 1000})
    endpoint.script = billing(completion_tokens=60_000)
    assert "wrote 60,000 tokens" in workspace.run("run", "--yes", status=3).err
    assert endpoint.calls == 1


def test_a_granted_cap_holds_too_and_a_larger_one_finishes_the_run(workspace, endpoint):
    workspace.doubling(SIZE, generation={"max_tokens": 1000})
    endpoint.script = billing(completion_tokens=50_000)
    workspace.run("grant", "--usd", 1)
    workspace.run("run", status=3)
    assert endpoint.calls == 4

    workspace.run("grant", "--usd", 11)
    assert "cost more than was reserved" in workspace.run("run").err
    assert endpoint.calls == workspace.standing()["passed"] == SIZE


def test_a_model_with_no_price_does_not_lift_the_dollars_of_the_rest(workspace, endpoint):
    workspace.model("unpriced", price=None)
    workspace.doubling(SIZE, models=["mine", "unpriced"], generation={"max_tokens": 1000})
    endpoint.script = billing(completion_tokens=15_000)
    said = workspace.run("run", "--yes", status=3)
    models = [model for model, _ in bill(endpoint).elements()]
    assert "50 at an unknown price" in said.err
    assert (models.count("mine"), models.count("unpriced")) == (3, SIZE)


def test_yes_leaves_room_for_the_retries_that_it_shows(workspace, endpoint):
    def hang_up_once(request):
        return double(request) if bill(endpoint)["mine", number_in(request)] > 1 else None

    workspace.doubling()
    endpoint.script = hang_up_once
    workspace.run("run", "--yes")
    assert (endpoint.calls, workspace.standing()["passed"]) == (10, 5)


def test_failures_that_are_not_billed_free_no_dollars(workspace, endpoint):
    costly = billing(completion_tokens=15_000)

    def busy_at_first(request):
        return costly(request) if bill(endpoint)["mine", number_in(request)] > 1 else failure(429)

    workspace.doubling(SIZE, generation={"max_tokens": 1000})
    endpoint.script = busy_at_first
    workspace.run("run", "--yes", status=3)
    assert (endpoint.calls, workspace.standing()["answered"]) == (6, 3)


def test_an_honest_server_gets_full_concurrency_after_its_first_reply(workspace, endpoint):
    workspace.doubling(12, execution={"concurrency": 8})
    endpoint.script = gate = Gate(1)
    command = Command(workspace, "run", "--yes")
    gate.wait_for(8)
    gate.open()
    assert "warning" not in command.finish().text
    assert endpoint.calls == 12
