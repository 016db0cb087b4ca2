"""What another tool found about an imported trial, and the scorer that keeps its score."""

from dataclasses import dataclass

from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Finding, Transcript
from benchlock.core.verdict import Check, Verdict


@dataclass(frozen=True)
class Opening:
    system: str | None
    prompt: str


OPENING: Finding[Opening] = Finding("opening", Opening)
"""What the tool sent, which need not be what the suite would send."""
SCORES: Finding[dict[str, float]] = Finding("scores", dict[str, float])
"""By the tool's own names."""
REDUCED = "reduced_scores"
"""The run's note that lists those which are of a scenario's repeats together."""


def kept_score(transcript: Transcript, scenario: Scenario, *, score: str) -> Verdict:
    """It stands however the trial ended, as it does in the tool. The others become measures."""
    others = dict(transcript.observed(SCORES) or {})
    value = others.pop(score)
    return Verdict([Check(score, value == 1, "1", f"{value:g}")], others, value=value)


def lacking(transcript: Transcript, score: str) -> str | None:
    is_there = score in (transcript.observed(SCORES) or {})
    return None if is_there else f"the log has no score {score} for it"
