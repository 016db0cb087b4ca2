"""The words that explain a score."""

import json

import pytest

from benchlock.core.transcript import Transcript
from benchlock.core.versions import NEWEST
from benchlock.report.scoring import OPTIONS, SENTENCES, TEXTS, scoring_of
from benchlock.report.trials import failing_tests, failing_tests_caveat
from benchlock.scorers.built_in import BUILT_IN, TRANSCRIPT_SCORERS, scorer_class
from benchlock.scorers.observers.failures import FAILING_TESTS, failures_in
from benchlock.scorers.observers.verifier import VERIFIER_OUTPUT
from benchlock.store.plan import Component, Method


def test_every_built_in_has_a_sentence_and_every_option_a_place():
    assert SENTENCES.keys() == {*BUILT_IN, *TRANSCRIPT_SCORERS, "lm-eval"}
    # These change how a judge is called, and not what earns the score.
    placed = {*OPTIONS, *TEXTS, "constrained", "max_bytes"}
    for name in BUILT_IN:
        for key, field in scorer_class(name, NEWEST[name]).model_fields.items():
            assert (field.alias or key) in placed or f"{{{key}}}" in SENTENCES[name], (name, key)


@pytest.mark.parametrize(("version", "words"), [(1, "inside a word"), (2, "whole words")])
def test_the_sentence_on_contains_says_whether_part_of_a_word_counts(version, words):
    assert words in scoring_of(Method(scorer=Component(name="contains", version=version))).sentence


@pytest.mark.parametrize(
    ("source", "ending"),
    [
        ('"""File."""\ndef score(a, s):\n    """Even\n    {numbers}."""', "it. Even {numbers}."),
        ('"""File."""\nfrom other import score', "scores it. File."),
        ("def score(a, s): ...", "s.py:score scores it."),
    ],
)
def test_a_suites_own_scorer_is_told_by_its_docstring(source, ending):
    method = Method(scorer=Component(name="s.py:score"), source={"s.py": source})
    assert scoring_of(method).sentence.endswith(ending)


def report_of(**statuses):
    tests = [{"name": f"t.py::{name}", "status": status} for name, status in statuses.items()]
    return json.dumps({"results": {"tests": tests}}).encode()


@pytest.mark.parametrize(
    ("output", "report", "names", "is_whole"),
    [
        ("\x1b[31mFAILED\x1b[0m t.py::a\n", None, ["t.py::a"], True),
        ("", report_of(a="failed", b="passed"), ["t.py::a"], True),
        ("FAILED x/t.py::a", report_of(a="failed", b="failed"), ["x/t.py::a", "t.py::b"], True),
        ("FAILED t.py::a", b'{"results": 3}', ["t.py::a"], True),
        (f"FAILED t.py::a\nFAILED t.py::{'b' * 2000}", None, ["t.py::a"], False),
    ],
    ids=["coloured", "report", "both", "broken report", "overlong"],
)
def test_recorded_failures_stand_whatever_output_was_kept(output, report, names, is_whole):
    found = FAILING_TESTS.of(failures_in(output, report))
    transcript = Transcript([found, VERIFIER_OUTPUT.of("the end")])
    assert failing_tests(transcript) == names
    assert (failing_tests_caveat(transcript) is None) == is_whole
