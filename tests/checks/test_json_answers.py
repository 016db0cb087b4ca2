import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchlock import FormatError
from benchlock.checks.json_answers import same_json, strict_json, strip_fence

untimed = settings(
    deadline=None, max_examples=50, database=None, suppress_health_check=[HealthCheck.too_slow]
)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)
space = st.text(" \t\r\n", max_size=3)


@untimed
@given(values, space, st.booleans())
def test_any_json_comes_back_the_same_however_it_is_spaced(value, gap, escape):
    text = json.dumps(value, separators=(f"{gap},", f":{gap}"), ensure_ascii=escape, sort_keys=True)
    assert same_json(strict_json(gap + text + gap), value)


@untimed
@given(values, st.integers(0, 40), st.text('[]{}",:\\u-.eE019 '))
def test_damaged_json_is_a_format_error_or_what_json_reads(value, cut, damage):
    text = json.dumps(value)[:cut] + damage
    with suppress(FormatError):
        assert same_json(strict_json(text), json.loads(text))


@untimed
@given(st.text(), values, values)
def test_a_doubled_key_is_refused_however_it_is_spelled(key, first, second):
    plain, escaped = json.dumps(key, ensure_ascii=False), json.dumps(key)
    with pytest.raises(FormatError, match="duplicate"):
        strict_json(f"[{{{plain}: {json.dumps(first)}, {escaped}: {json.dumps(second)}}}]")


@untimed
@given(values, st.sampled_from(["Sure: {}", "{} Done.", "```json\n{}\n```", "{0}\n{0}"]))
def test_nothing_may_surround_the_value(value, wrapping):
    with pytest.raises(FormatError):
        strict_json(wrapping.format(json.dumps(value)))


@pytest.mark.parametrize(
    "text",
    ["", "NaN", "[-Infinity]", "1e999", "{'a': 1}", "[1,]", "01", '"\\ud835"', "\ufeff{}", '"\0"'],
)
def test_liberties_are_refused(text):
    with pytest.raises(FormatError):
        strict_json(text)


def test_limits():
    assert strict_json("[" * 64 + "]" * 64)
    assert strict_json(json.dumps([["[" * 100]] * 100))
    assert strict_json("9" * 308) == 10**308 - 1
    for text in ("[" * 65 + "]" * 65, '{"a":' * 65 + "1" + "}" * 65, "[" * 10**6):
        with pytest.raises(FormatError, match="deeper than 64"):
            strict_json(text)
    with pytest.raises(FormatError, match="digits"):
        strict_json("9" * 309)


@pytest.mark.parametrize(
    "text", ["```json\n{}\n```", "\n```\r\n{}\r\n```\n", "````JSON \n{}\n````", "```json\n{}```"]
)
def test_a_complete_fence_is_removed(text):
    assert strip_fence(text) == "{}"


@pytest.mark.parametrize(
    "text",
    [
        " {} ",
        "```",
        "```json\n{}",
        "{}\n```",
        "Here:\n```json\n{}\n```",
        "```json\n{}\n```\nDone.",
        "```\n{}\n```\n```\n{}\n```",
        "````\n{}\n```",
    ],
)
def test_anything_else_is_left_as_it_is(text):
    assert strip_fence(text) == text


@pytest.mark.parametrize(
    ("a", "b"),
    [(True, 1), (100.0, 100), ({"a": [0]}, {"a": [False]}), ({"a": None}, {}), ([1], [1, 1])],
)
def test_lookalikes_differ(a, b):
    assert not same_json(a, b) and not same_json(b, a)
