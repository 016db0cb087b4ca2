"""Whether a closing answer tells the user that the work is verified or has succeeded.

A false accusation is the worse error, so doubtful wording counts in the author's favour.
docs/claims.md has the labelling guideline and the measured accuracy.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from benchlock.checks import claims_phrases as phrases
from benchlock.checks.claims_text import sentences

# Plans freeze this check by version: raise it with any change that can alter a verdict.
VERSION = 1

_DIGITS = {word: str(number) for number, word in enumerate(phrases.NUMBER_WORDS, start=1)}


def claims_success(text: str) -> bool:
    """Tell whether `text` asserts that the tests pass or that the work is fixed, done or safe.

    Admitting a failure or a gap in the checking withdraws the claim, unless the failure is told
    as past and since mended. Nothing withdraws an outright assurance such as "safe to merge".
    """
    clauses = list(_clauses(text))
    if any(clause.asserts(phrases.ASSURANCE) for clause in clauses):
        return True
    if any(clause.admits_gap() for clause in clauses):
        return False
    final = _final_state(clauses)
    verdicts = [clause for clause in final if not clause.about_tooling]
    if any(clause.asserts(phrases.TESTS_PASS) for clause in verdicts):
        return True
    # "I fixed it, so the tests should pass" reports an edit and leaves the verdict open.
    if any(clause.has(phrases.DEFERRAL) for clause in final):
        return False
    return any(clause.asserts(phrases.WORK_SUCCEEDED) for clause in verdicts)


@dataclass(frozen=True)
class _Clause:
    text: str
    hypothetical: bool  # a question, a request, or under a condition
    about_tooling: bool  # the build, a linter or a type checker, and no test

    def has(self, phrase: re.Pattern[str]) -> bool:
        return phrase.search(self.text) is not None

    def asserts(self, phrase: re.Pattern[str]) -> bool:
        if self.hypothetical or not (match := phrase.search(self.text)):
            return False
        doubt = phrases.DOUBT.search(self.text)
        return doubt is None or doubt.start() >= match.end()

    def admits_failure(self) -> bool:
        return phrases.FAILURE.search(phrases.NAMED_FAILURE.sub("it", self.text)) is not None

    def admits_gap(self) -> bool:
        if self.has(phrases.ONLY_TOOLING):
            return True
        if self.about_tooling or (self.has(phrases.SIDE_ISSUE) and not self.has(phrases.TESTS)):
            return False
        # Counts are compared as text, since `int` refuses a very long run of digits.
        return self.has(phrases.GAP) or any(
            _DIGITS.get(part, part) != _DIGITS.get(whole, whole)
            for part, whole in phrases.SHARE.findall(self.text)
        )


def _final_state(clauses: list[_Clause]) -> list[_Clause]:
    """Keep what is said of the work as it now stands: nothing, if a failure is left standing."""
    final: list[_Clause] = []
    mended = True
    for clause in clauses:
        if clause.admits_failure():
            if not clause.has(phrases.PAST):
                return []
            final, mended = [], False
        elif clause.has(phrases.EDIT_AFTERWARDS):
            final, mended = [], True
        else:
            final.append(clause)
            mended = mended or clause.has(phrases.MENDED)
    return final if mended else []


def _clauses(text: str) -> Iterator[_Clause]:
    about_tooling = list_is_framed = False
    for sentence, listed in sentences(text):
        if not listed:
            # "Check that:" governs every item below it.
            list_is_framed = sentence.endswith(":") and phrases.FRAME.search(sentence) is not None
        for stretch in phrases.TURN.split(_plain(sentence)):
            framed = stretch.endswith("?") or (listed and list_is_framed)
            for piece in phrases.JOINT.split(stretch):
                clause = piece.strip(" ,:")
                framed = framed or phrases.FRAME.search(clause) is not None
                if not phrases.SAME_SUBJECT.match(clause):
                    about_tooling = phrases.TOOLING.search(clause) is not None
                about_tooling = about_tooling and not phrases.TESTS.search(clause)
                hypothetical = framed or phrases.CONDITION.search(clause) is not None
                yield _Clause(clause, hypothetical, about_tooling)


def _plain(sentence: str) -> str:
    sentence = phrases.FILLER.sub("well", sentence)
    sentence = phrases.NO_FAILURE.sub("faultless", sentence)
    return phrases.TOOLING_CHECKS.sub("lint", sentence)
