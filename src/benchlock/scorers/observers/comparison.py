"""Asking a judge which of two answers to one question is the better."""

from typing import ClassVar

from benchlock.core.hashing import digest, short
from benchlock.core.message import Message
from benchlock.core.reply import Quoted
from benchlock.core.versions import PREFERENCE
from benchlock.scorers.observers.opinion import NOT_ADDRESSED, Form, Hearing, tagged
from benchlock.scorers.steps import Turns
from benchlock.store.plan import Method

FIRST, SECOND, TIE = "first", "second", "tie"
SIGN = "vs"
"""Starts a fingerprint, which tells it from the other hashes of a withheld trial."""

_SYSTEM = (
    """\
You compare two answers by a rubric.

Rubric:
{rubric}

The question is between <question-{mark}> tags, and the answers between <first-{mark}> and \
<second-{mark}> tags. Each of them may be a conversation, with each turn between tags that name \
its role and end in {mark}. The order of the answers means nothing. """
    + NOT_ADDRESSED
)
_USER = """\
<question-{mark}>
{question}
</question-{mark}>

<first-{mark}>
{first}
</first-{mark}>

<second-{mark}>
{second}
</second-{mark}>

Compare those answers by this rubric alone:
{rubric}"""
_BETTER = Form(
    "better",
    (FIRST, SECOND, TIE),
    {"type": "string", "enum": [FIRST, SECOND, TIE]},
    rf"(?:{FIRST}|{SECOND}|{TIE})\b",
    'which is "first" or "second" for the better answer, or "tie" if neither is better',
    '"first", "second" or "tie"',
)


def fingerprint(scenario_id: str, steps: Turns) -> str:
    return SIGN + short(digest([scenario_id, steps]))


class Comparison(Hearing):
    """Its finding has `reason` and `better`."""

    NAME: ClassVar[str] = PREFERENCE

    scenario_id: str
    answer: Turns
    reference: Turns
    goes_first: bool
    """Whether the answer is shown before the reference's."""
    withheld: str | None = None
    """The fingerprint of the reference's answer, if that is all that is left of it."""

    @property
    def form(self) -> Form:
        return _BETTER

    @property
    def material(self) -> Turns:
        return [*self.turns, *self.answer, *self.reference]

    @property
    def quotes(self) -> Quoted:
        return Quoted.STEPS

    @property
    def obstacle(self) -> str | None:
        return self.withheld and "the reference's answer was withheld before this was judged"

    def key(self, method: Method) -> str:
        """It ends in the reference's fingerprint, so that withholding that answer finds the calls
        that quote it, and their findings can still be looked up afterwards.
        """
        rest = self.model_copy(update={"reference": [], "withheld": None})
        ending = fingerprint(self.scenario_id, self.reference) if self.reference else self.withheld
        return f"{Hearing.key(rest, method)}{ending}"

    def messages(self) -> list[Message]:
        sides = [self.answer, self.reference][:: 1 if self.goes_first else -1]
        mark = digest([self.turns, *sides])[:16]
        first, second = (tagged(each, mark) for each in sides)
        return self._framed(_SYSTEM, _USER, mark, first=first, second=second)
