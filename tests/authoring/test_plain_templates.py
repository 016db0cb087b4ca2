"""A prompt of text and columns alone is filled in without Jinja, and just as Jinja would."""

import pytest

from benchlock.scorers.usercode.templates import compile_prompt

CELLS = ["x", " {{ b }}\r\n", "", " \u2003\x1f", None, 7, 0.5, True, ["x"], {"k": "v"}]


def outcome(text, version, values):
    try:
        return compile_prompt(text, "prompt", version)(values)
    except Exception as error:
        return repr(error)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    "text",
    ["{{ a }}", "Q:\r\n {{- a }} {{ b }}{{a}}\n", "{% raw %}{{ a }}{% endraw %}{# c #}", "{{ c }}"],
)
def test_the_text_or_the_refusal_is_jinjas(text, version):
    through_jinja = "{% set unused = 1 %}" + text
    for values in ({"a": cell, "b": "y"} for cell in CELLS):
        assert outcome(text, version, values) == outcome(through_jinja, version, values)
