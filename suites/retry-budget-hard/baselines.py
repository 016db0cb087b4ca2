"""What code scores with the whole policy, with one mechanism overlooked, and with none."""

import json

from episode import Episode
from policy import play

from benchlock import Scenario

UNLIMITED = 10**9


def endless_budget(episode: Episode) -> Episode:
    return {**episode, "budget": UNLIMITED}


def no_breaker(episode: Episode) -> Episode:
    return {**episode, "trip_after": UNLIMITED}


def no_skew(episode: Episode) -> Episode:
    return {**episode, "skews": dict.fromkeys(episode["skews"], 0)}


def no_outer_deadline(episode: Episode) -> Episode:
    scopes = {name: {**scope, "parent": None} for name, scope in episode["scopes"].items()}
    return {**episode, "scopes": scopes}


def lasting_keys(episode: Episode) -> Episode:
    return {**episode, "key_lifetimes": dict.fromkeys(episode["key_lifetimes"], UNLIMITED)}


OVERSIGHTS = (endless_budget, no_breaker, no_skew, no_outer_deadline, lasting_keys)


def oracle(scenario: Scenario) -> str:
    return json.dumps(play(scenario.inputs))


def each_call_alone(scenario: Scenario) -> str:
    """Follows every rule, but as if no other call drew on the budget or tripped a breaker."""
    endings = {}
    for call in scenario.inputs["calls"]:
        endings |= play({**scenario.inputs, "calls": [call]})
    return json.dumps(endings)


def always_done(scenario: Scenario) -> str:
    return json.dumps(
        {
            call["name"]: ["DONE", 1, call["start"] + call["replies"][0]["latency"]]
            for call in scenario.inputs["calls"]
        }
    )
