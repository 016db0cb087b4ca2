from benchlock.core.message import Message
from benchlock.core.transcript import Transcript


def grade(grader, text, scenario):
    """The verdict on a trial that is this one reply."""
    return grader.score(Transcript([Message.assistant(text)]), scenario, grader.parse(text))
