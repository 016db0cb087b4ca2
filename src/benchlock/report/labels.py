"""What people's labels show: how often the judge errs, and the scores without those errors."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import fmean

import numpy as np

from benchlock.report import statistics
from benchlock.report.outcomes import Outcomes
from benchlock.report.results import (
    PARTIAL,
    SCORED,
    Corrected,
    CorrectedGap,
    ErrorRate,
    LabelledItem,
    LabelledRun,
    Labelling,
    RunGap,
    RunResult,
)
from benchlock.report.sample import Deck, Drawn, is_score, judged_readings, why_not_labelled
from benchlock.report.statistics.correction import (
    Correction,
    Sample,
    corrected_gap,
    corrected_score,
)
from benchlock.report.statistics.tally import Floats, Ints
from benchlock.store.labels import standing, values_by_item
from benchlock.store.plan import suite_of
from benchlock.store.runs import PLANNED
from benchlock.store.snapshot import Snapshot

FEWEST_LABELS = 10
"""Of one run, for a corrected score."""

_GAP_THAT_ENDS_A_SAMPLE = 10
"""Trials in a row that lack a label."""

Labels = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class _Checked:
    """A run under one judged reading, with the labels that it has."""

    deck: Deck
    sample: Sample
    skipped: int
    labelled: list[Drawn]
    """The sample's trials that have all their labels, and needed some."""
    others: list[Drawn]
    """Those that have only some of their labels, or lie past the sample's end."""

    @property
    def has_enough(self) -> bool:
        return len(self.labelled) >= FEWEST_LABELS

    @property
    def clusters(self) -> Ints:
        return self.deck.run.reported.scenarios.clusters


def labelling(
    snapshot: Snapshot,
    runs: Sequence[RunResult],
    outcomes: Mapping[str, Outcomes],
    gaps: Sequence[RunGap],
) -> Labelling:
    labels = values_by_item(snapshot.labels)
    dealt = {label.run_id for _, label in standing(snapshot.labels)}
    if dealt - {run.run_id for run in runs}:  # A fork has its predecessor's labels.
        dealt |= {run.run_id for run in runs if run.kind == PLANNED}
    scenario_ids = {label.scenario_id for _, label in standing(snapshot.labels)}
    checked: dict[tuple[str, str | None], _Checked] = {}
    for run in runs:
        for deck in decks_of(snapshot, run, outcomes[run.run_id]):
            found = _check(deck, labels, scenario_ids)
            # Any run may share an answer or two with one that was dealt.
            if found.has_enough or (run.run_id in dealt and (found.labelled or found.others)):
                checked[run.run_id, deck.reading] = found
    in_all = len(
        {item.id for each in checked.values() for one in each.labelled for item in one.items or ()}
    )
    lines = [_line(each, labels, in_all) for each in checked.values()]
    return Labelling(
        people=sorted({person for each in labels.values() for person in each}),
        items=len(labels),
        unused=len(labels.keys() - {item.item for line in lines for item in line.items}),
        runs=lines,
        gaps=[
            corrected
            for gap in gaps
            for (run_id, reading), a in checked.items()
            if run_id == gap.a
            and (b := checked.get((gap.b, reading)))
            and (corrected := _gap(a, b, in_all))
        ],
    )


def decks_of(snapshot: Snapshot, run: RunResult, outcomes: Outcomes) -> Iterator[Deck]:
    """For each judged reading of a model's finished run."""
    method = outcomes.reported.scoring_plan.scoring.method
    if run.status in (SCORED, PARTIAL) and not run.baseline:
        for reading in judged_readings(method):
            if not why_not_labelled(method, reading):
                yield Deck(snapshot, outcomes, reading)


def _check(deck: Deck, labels: Labels, scenario_ids: Collection[str]) -> _Checked:
    drawn = _reached(deck, labels)
    labelled = [trial for trial in drawn if trial.items and not _lacks_label(trial, labels)]
    places = {trial.place for trial in labelled}
    others = [
        trial
        for trial in (*drawn, *deck.after(len(drawn), scenario_ids))
        if trial.place not in places and any(each.id in labels for each in trial.items or ())
    ]
    return _Checked(deck, *_sample(deck, drawn, labelled, labels), labelled, others)


def _reached(deck: Deck, labels: Labels) -> list[Drawn]:
    """The order up to its last label before a long gap. Only a start of it is a random sample."""
    drawn: list[Drawn] = []
    size, gap, seen = 0, 0, set[str]()
    for trial in deck:
        drawn.append(trial)
        if _lacks_label(trial, labels):
            if (gap := gap + 1) == _GAP_THAT_ENDS_A_SAMPLE:
                break
        # An answer that came up before has its label, however far the person got.
        elif (ids := {each.id for each in trial.items or ()}) - seen or not gap:
            size, gap = len(drawn), 0
            seen |= ids
    return drawn[:size]


def _lacks_label(trial: Drawn, labels: Labels) -> bool:
    return trial.items is None or any(each.id not in labels for each in trial.items)


def _sample(
    deck: Deck, drawn: Sequence[Drawn], labelled: Sequence[Drawn], labels: Labels
) -> tuple[Sample, int]:
    """With how many of its trials were skipped."""
    errors = np.full(len(deck.rows), np.nan)
    for trial, value in zip(labelled, _by_people(deck, labelled, labels), strict=True):
        if value is not None:
            errors[trial.place] = value - deck.values[trial.place]
    known = errors[~np.isnan(errors)]
    skipped = [
        trial.place for trial in drawn if trial.items != [] and np.isnan(errors[trial.place])
    ]
    # One that needs no label has no error. A skipped one is taken to err as the labelled ones do.
    errors[[trial.place for trial in drawn if trial.items == []]] = 0
    errors[skipped] = known.mean() if len(known) else 0
    is_skipped = np.isin(np.arange(len(errors)), skipped)

    def reach(room: Floats) -> float:
        moved = np.where(is_skipped, room, errors * 0)
        return max(float(np.nanmean(_by_scenario(deck, moved))), 0) if skipped else 0.0

    slack = reach(deck.values + errors), reach(1 - deck.values - errors)
    return Sample(_by_scenario(deck, deck.values), _by_scenario(deck, errors), slack), len(skipped)


def _by_people(deck: Deck, trials: Sequence[Drawn], labels: Labels) -> list[float | None]:
    """Each trial's value with people in the judge's place. With several people, their mean."""
    rounds = []
    for trial in trials:
        said = [
            [value for _, value in sorted(labels[each.id].items())] for each in trial.items or ()
        ]
        panels = islice(zip(*map(cycle, said), strict=False), max(map(len, said)))
        rounds += [(trial, panel) for panel in panels]
    values: dict[int, list[float]] = defaultdict(list)
    for (trial, _), value in zip(rounds, deck.rescored(rounds), strict=True):
        values[trial.place] += [] if value is None else [value]
    return [fmean(own) if (own := values[trial.place]) else None for trial in trials]


def _by_scenario(deck: Deck, values: Floats) -> Floats:
    """The mean of each one's trials that are not NaN."""
    counts = np.bincount(deck.rows, ~np.isnan(values))
    means: Floats = np.bincount(deck.rows, np.nan_to_num(values)) / np.where(counts, counts, np.nan)
    return means


def _line(run: _Checked, labels: Labels, in_all: int) -> LabelledRun:
    deck, reported = run.deck, run.deck.run.reported
    items = [
        LabelledItem(
            item=item.id,
            scenario_id=trial.reply.scenario_id,
            repeat=trial.reply.repeat,
            rubric=number if len(trial.items or ()) > 1 else None,
            scale=item.opinion.scale,
            judge=item.judged,
            people=dict(sorted(labels[item.id].items())),
            in_sample=in_sample,
        )
        for trials, in_sample in ((run.labelled, True), (run.others, False))
        for trial in sorted(trials, key=lambda trial: trial.place)
        for number, item in enumerate(trial.items or (), 1)
        if item.id in labels
    ]
    judged = float(np.nanmean(run.sample.judged))
    return LabelledRun(
        run_id=reported.id,
        reading=_name(deck),
        labelled=len(run.labelled),
        skipped=run.skipped,
        outside=len(run.others),
        false_passes=_error_rate(run, items, passed=False),
        false_failures=_error_rate(run, items, passed=True),
        corrected=_corrected(judged, corrected_score(run.sample, run.clusters), in_all)
        if run.has_enough
        else None,
        items=items,
    )


def _name(deck: Deck) -> str | None:
    """A diagnostic's name or, for a score in a battery, the suite's."""
    method, reading = deck.run.reported.scoring_plan.scoring.method, deck.reading
    return suite_of(reading) if reading and is_score(method, reading) else reading


def _error_rate(run: _Checked, items: Sequence[LabelledItem], passed: bool) -> ErrorRate:
    """Of the items that all their labellers passed, or all failed, those the judge did not."""
    agreed = [
        each
        for each in items
        if each.in_sample and all((value == 1) == passed for value in each.people.values())
    ]
    position = run.deck.run.reported.scenarios.position
    rows = [position[each.scenario_id] for each in agreed]
    wrong = np.array([(each.judge == 1) != passed for each in agreed], np.int64)
    _, clusters = np.unique(run.clusters[rows], return_inverse=True)
    found = statistics.estimate(statistics.Tally(wrong, np.ones_like(wrong), clusters))
    return ErrorRate(count=int(wrong.sum()), of=len(wrong), low=found.low, high=found.high)


def _gap(a: _Checked, b: _Checked, in_all: int) -> CorrectedGap | None:
    """The two are ranked together, and so have the same scenarios."""
    gaps = a.sample.judged - b.sample.judged
    is_paired = all((~np.isnan(gaps + each.sample.errors)).any() for each in (a, b))
    if not (a.has_enough and b.has_enough and is_paired):
        return None
    found = corrected_gap(a.sample, b.sample, a.clusters)
    return CorrectedGap(
        a=a.deck.run.reported.id,
        b=b.deck.run.reported.id,
        reading=_name(a.deck),
        **dict(_corrected(float(np.nanmean(gaps)), found, in_all)),
    )


def _corrected(judged: float, found: Correction, in_all: int) -> Corrected:
    growth = float(found.growth)
    return Corrected(
        judged=judged,
        value=float(found.value),
        low=float(found.low),
        high=float(found.high),
        # Rounded first, as a float's last bits differ between machines.
        labels_to_halve=None if math.isnan(growth) else math.ceil(round(in_all * (growth - 1), 3)),
    )
