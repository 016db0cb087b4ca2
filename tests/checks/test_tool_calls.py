import pytest

from benchlock.checks.tool_calls import differences
from benchlock.core.verdict import FormatError

OSLO = {"name": "weather", "arguments": {"city": "Oslo", "days": 1}}


def test_order_and_spelling_are_free():
    calls = [("now", ""), ("weather", '{"days": 1.0, "city": "Osl\\u006f"}')]
    assert differences(calls, [OSLO, {"name": "now"}]) == []
    assert differences([("f", '{"n": 1}')], [{"name": "f", "arguments": '{"n":1}'}]) == []
    assert differences([], []) == []


@pytest.mark.parametrize(
    ("arguments", "difference"),
    [
        ('{"city": "Rome", "days": 1}', 'weather.city: expected "Oslo", got "Rome"'),
        ('{"city": "Oslo", "days": true}', "weather.days: expected 1, got true"),
        ('{"city": "Oslo", "days": "1"}', 'weather.days: expected 1, got "1"'),
        ('{"city": "Oslo"}', "weather.days: missing, expected 1"),
        ('{"city": "Oslo", "days": 1, "x": null}', "weather.x: not expected, got null"),
    ],
)
def test_a_wrong_argument_is_named(arguments, difference):
    assert differences([("weather", arguments)], [OSLO]) == [difference]


def test_a_nested_argument_is_named_by_its_path():
    expected = [{"name": "f", "arguments": {"rows": [{"n": 1}, {"n": 2}]}}]
    assert differences([("f", '{"rows": [{"n": 1}, {"n": 3}]}')], expected) == [
        "f.rows[1].n: expected 2, got 3"
    ]


def test_each_call_counts_once():
    assert differences([("f", "{}")] * 2, [{"name": "f"}, {"name": "g"}]) == [
        "unexpected call: f({})",
        "missing call: g({})",
    ]


@pytest.mark.parametrize("arguments", ['{"city": ', "[1]", '{"a": 1, "a": 2}'])
def test_broken_arguments_are_the_models_failure(arguments):
    with pytest.raises(FormatError, match="arguments of weather"):
        differences([("weather", arguments)], [OSLO])


@pytest.mark.parametrize(
    "expected", ["f", {"name": "f", "args": {}}, {"name": "f", "arguments": 3}]
)
def test_a_broken_expectation_is_not(expected):
    with pytest.raises(ValueError, match="expected call") as caught:
        differences([], [expected])
    assert not isinstance(caught.value, FormatError)
