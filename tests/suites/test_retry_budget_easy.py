import json
import operator
import re
from collections import Counter

import pytest
from support.endpoint import prompt_of
from support.workspace import REPOSITORY

from benchlock.suites import loading
from benchlock.suites.suite import SuiteRequest


def load(**keys):
    path = REPOSITORY / "suites/retry-budget-easy/suite.yaml"
    return list(loading.load(SuiteRequest(path=path, **keys)).scenarios)


@pytest.fixture(scope="module")
def published():
    return load()


def holds(condition, facts, values):
    subject, _, claim = condition.partition(" is ")
    value = values.get(subject.removeprefix("the "))
    if span := re.fullmatch(r"from (\d+) to (\d+)", claim):
        return int(span[1]) <= int(value) <= int(span[2])
    if claim.endswith(" or more"):
        return int(value) >= int(claim.split()[0])
    if than := re.fullmatch(r"(less|more) than (\w+)", claim):
        compare = operator.lt if than[1] == "less" else operator.gt
        return compare(int(value), int(values[than[2]]))
    if claim == "a number":
        return value.isdigit()
    return value in claim.split(" or ") if claim else condition in facts.lower()


def read(prompt):
    """The answer by the prompt's words alone. Exactly one sentence of the rule must apply."""
    rule, facts, _ = prompt.splitlines()
    values = dict(re.findall(r"(\w+) is (\w+)\.", facts))
    branches = re.findall(r"If (.+?), answer (.+?)\.", rule)
    [(condition, result)] = [each for each in branches if holds(each[0], facts, values)]
    word = condition.split()[0] if result == "that number" else result.split()[-1]
    value = values.get(word, word)
    return int(value) * (2 if result.startswith("twice") else 1) if value.isdigit() else value


def test_every_label_follows_from_the_words_of_its_prompt(published):
    for scenario in published + load(options={"seed": 9, "size": 480}):
        assert scenario.target == [{"answer": read(scenario.prompt)}], scenario.id


def test_the_halves_of_a_pair_have_different_answers():
    scenarios = load(options={"seed": 9, "size": 480})
    for one, two in zip(scenarios[::2], scenarios[1::2], strict=True):
        assert one.target != two.target


def test_prompts_are_short_and_distinct_and_no_answer_is_common(published):
    assert len({each.prompt for each in published}) == 48
    assert max(len(each.prompt) for each in published) < 300
    assert max(Counter(each.target[0]["answer"] for each in published).values()) <= 12


def test_development_prompts_are_not_published_ones(published):
    assert {each.prompt for each in published}.isdisjoint(each.prompt for each in load(dev=True))


def test_check_passes_and_a_constrained_run_sends_the_schema(workspace, endpoint):
    endpoint.script = lambda request: json.dumps({"answer": read(prompt_of(request))})
    workspace.experiment("easy", "retry-budget-easy", conditions={"json": {"constrained": True}})
    assert "always-retry: 12/48" in workspace.run("check").out
    workspace.run("run", "--yes")
    assert workspace.standing(experiment="easy")["passed"] == 48
    schema = endpoint.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["required"] == ["answer"]
