"""What each judge was asked about a trial, and what it said."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from benchlock.core.reply import Reply
from benchlock.core.scenario import Scenario
from benchlock.report.sample import is_score, judged_readings
from benchlock.scorers.guarded import GuardedGrader
from benchlock.scorers.observers.comparison import Comparison
from benchlock.scorers.observers.probe import Missing, Probe
from benchlock.store.derived import ANSWERS, as_replies
from benchlock.store.records import ANSWERED
from benchlock.store.snapshot import ReportedRun, Snapshot


class Judgement(NamedTuple):
    title: str
    rubric: str | None
    """As it was rendered. None if the judge could not be asked."""
    grade: str
    reason: str
    reference: str | None = None
    """The answer that this one was set against."""


def judgements_on(
    snapshot: Snapshot, reported: ReportedRun, scenario_id: str, repeat: int
) -> list[Judgement]:
    if not reported.scoring_plan.scoring.method.judges:
        return []
    [scenario] = (one for one, at in reported.trials() if (one.id, at) == (scenario_id, repeat))
    [reply] = (
        each for each in _replies(snapshot) if each.key == (reported.id, scenario_id, repeat)
    )
    return _judgements(snapshot, reported, [(reply, scenario)])[0]


def all_judgements(snapshot: Snapshot) -> Iterator[list[Judgement]]:
    """For every row of the answers, in order."""
    replies = _replies(snapshot)
    for reported in snapshot.reported_runs:
        own = islice(replies, sum(reported.repeats))
        trials = [(x, one) for x, (one, _) in zip(own, reported.trials(), strict=True)]
        yield from _judgements(snapshot, reported, trials)


def _replies(snapshot: Snapshot) -> Iterator[Reply]:
    chunks = ANSWERS.chunks(snapshot.store.table(ANSWERS), *Reply._fields)
    return (reply for chunk in chunks for reply in as_replies(chunk))


def _judgements(
    snapshot: Snapshot, reported: ReportedRun, trials: Sequence[tuple[Reply, Scenario]]
) -> list[list[Judgement]]:
    """Each trial is scored without its findings, so the scorer lists what the judge was asked."""
    method, withheld = reported.scoring_plan.scoring.method, snapshot.history.withheld
    unjudged = [
        (reply._replace(observed=None), scenario)
        if reply.status == ANSWERED and reply.key not in withheld
        else None
        for reply, scenario in trials
    ]
    found: list[list[Judgement]] = [[] for _ in trials]
    for name, scorer in judged_readings(method).items():
        title = "Judged" if is_score(method, name) else f"The diagnostic {name}, judged"
        title += f" by {scorer.judge}"
        asked = GuardedGrader(method).judge(unjudged, name)
        for own, (reply, _), missing in zip(found, trials, asked, strict=True):
            if not isinstance(missing, Missing):
                continue
            if not missing.probes:
                own.append(Judgement(title, None, "no verdict", str(missing)))
            entries = json.loads(reply.observed or "{}")
            for probe in (each for each in missing.probes if each.judge):
                own.append(_judgement(title, probe, entries.get(probe.key(method), {})))
    return found


def _judgement(title: str, probe: Probe, entry: dict[str, Any]) -> Judgement:
    asked, said, reference = probe.content(), entry.get("finding"), None
    if isinstance(probe, Comparison):
        title += f", with this answer {'first' if probe.goes_first else 'second'}"
        reference = "\n\n".join(text for _, text in probe.reference) if probe.goes_first else None
    if said is None:
        why = entry.get("loss") or probe.obstacle or "it waits for `benchlock run`"
        return Judgement(title, asked["rubric"], "no verdict", why, reference)
    if "better" in said:
        grade = "a tie" if said["better"] == "tie" else f"the {said['better']} is better"
    elif "grade" in said:
        grade = f"{said['grade']} of {asked['scale']}"
    else:
        grade = "pass" if said["pass"] else "fail"
        grade += f", score {said['score']:g}" if "score" in said else ""
    return Judgement(title, asked["rubric"], grade, said["reason"], reference)
