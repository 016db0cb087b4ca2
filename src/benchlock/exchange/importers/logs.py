"""What the logs of other tools share: samples that hold their own case, reply and scores."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from operator import eq
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml

from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.message import Usage
from benchlock.core.transcript import Transcript
from benchlock.core.wording import listed
from benchlock.exchange.importers.subjects import Settings, Subject, settings_hash, subjects
from benchlock.exchange.imports import (
    ID,
    SUBJECT,
    Imported,
    Options,
    Source,
    id_column_of,
    spend_notes,
)
from benchlock.exchange.new_suite import Case, NewSuite
from benchlock.pipeline.proposal import Proposal
from benchlock.scorers.base import accepted
from benchlock.scorers.built_in import IMPORTED
from benchlock.scorers.grading import reads_transcripts
from benchlock.scorers.imported import OPENING, REDUCED, SCORES, Opening
from benchlock.store.plan import Method
from benchlock.store.records import Record, closing_record
from benchlock.store.traces import encode_trace
from benchlock.suites.cases import Row, with_ids
from benchlock.suites.cases.rows import value_at


@dataclass(frozen=True, kw_only=True)
class Sample:
    id: str
    """The tool's own."""
    place: str
    columns: Mapping[str, Any]
    """Where another id may be found."""
    epoch: int = 1
    case: Case
    transcript: Transcript = field(default_factory=Transcript)
    loss: str | None = None
    scores: Mapping[str, float]
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True)
class Log:
    tool: str
    task: str
    model: str | None
    samples: Sequence[Sample]
    place: str
    settings: Settings
    """All else that the log says of what was tested, and how."""
    execution: str | None
    """What tells it from another execution that had the same replies."""
    reduced: Sequence[str] = ()
    """The scores that are of a sample's epochs together, and so the same for each."""


_Trial = tuple[str, int, Sample]


def pooled(logs: Sequence[Log], options: Options) -> list[Source]:
    """A run for each model and its settings, with its logs and their epochs as repeats."""
    logs = _without_copies(logs)
    if len(tasks := sorted({log.task for log in logs})) > 1:
        raise BenchlockError(f"these are logs of the tasks {listed(tasks)}: import each by itself")
    if options.score and options.scorer:
        raise BenchlockError("give --score to keep one of the log's, or --scorer to replace them")
    found = subjects(_described(logs, options.model), options.model)
    task = re.sub(r"[^A-Za-z0-9._]+", "-", tasks[0].rpartition("/")[2]).strip("-._") or "imported"
    return [
        Source(each.name, partial(_imported, each, options), task, partial(_suite, logs, options))
        for each in found
    ]


def _without_copies(logs: Sequence[Log]) -> list[Log]:
    """A log that has lost the file which names its execution is known by its samples alone."""

    def content(log: Log) -> list[Sample]:
        samples = (replace(each, place="") for each in log.samples)
        return sorted(samples, key=lambda each: (each.id, each.epoch))

    def is_copy(log: Log, other: Log) -> bool:
        about = ((each.execution, each.model, each.settings) for each in (log, other))
        return (log.execution is None or eq(*about)) and content(log) == content(other)

    kept: list[Log] = []
    for log in sorted(logs, key=lambda log: log.execution is None):
        if original := next((each for each in kept if is_copy(log, each)), None):
            note(f"{log.place} is a copy of {original.place}, and counts once.")
        else:
            kept.append(log)
    return kept


def _described(logs: Sequence[Log], model: str | None) -> Iterator[tuple[str, Settings, Log]]:
    """Each log's model and settings. Logs that word a case differently become different runs."""
    wordings: dict[tuple[str, str], list[dict[str, object]]] = defaultdict(list)
    for log in logs:
        if not (name := log.model or model):
            raise BenchlockError("--model is missing, and the files do not name their model")
        own = {each.id: each.case.messages for each in log.samples}
        known = wordings[name, settings_hash(log.settings)]
        fitting = (
            place
            for place, sent in enumerate(known)
            if all(sent.get(case, messages) == messages for case, messages in own.items())
        )
        if (place := next(fitting, len(known))) == len(known):
            known.append({})
        known[place] |= own
        yield name, {**log.settings, "wording": place + 1 if place else None}, log


@contextmanager
def reading(place: str, what: str) -> Iterator[None]:
    """Turns an error from a file of the wrong shape into a message that names the file."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise BenchlockError(f"{place} is not {what} ({fault}); copy it again") from None


def opens_with(path: Path, pattern: re.Pattern[bytes]) -> bool:
    try:
        with path.open("rb") as file:
            return bool(pattern.match(file.read(4096)))
    except OSError:
        return False


def numbers_among(scores: Mapping[str, object]) -> dict[str, float]:
    return {
        name: float(value)
        for name, value in scores.items()
        if isinstance(value, int | float) and math.isfinite(value)
    }


def _trials(logs: Sequence[Log], options: Options, suite_column: str) -> Iterator[_Trial]:
    repeats = Counter[str]()
    for log in logs:
        for epoch in sorted({sample.epoch for sample in log.samples}):
            samples = [sample for sample in log.samples if sample.epoch == epoch]
            for name, sample in zip(_ids(samples, options, suite_column), samples, strict=True):
                yield name, repeats[name], sample
                repeats[name] += 1


def _ids(samples: Sequence[Sample], options: Options, suite_column: str) -> list[str]:
    column = options.id_column or suite_column
    rows = [Row(each.place, {column: value_at(each.columns, column)}) for each in samples]
    if all(row.values[column] is None for row in rows):
        if options.id_column:
            known = listed(list(samples[0].columns), 20)
            raise BenchlockError(f"--id-column: the samples have no {column!r}, only {known}")
        rows = [Row(each.place, {column: each.id}) for each in samples]
    try:
        return [name for name, _ in with_ids(rows, column)]
    except BenchlockError as error:
        raise BenchlockError(f"{error}, or give another --id-column") from None


def _suite(logs: Sequence[Log], options: Options) -> NewSuite:
    cases: dict[str, Case] = {}
    for name, _, sample in _trials(logs, options, ID):
        cases.setdefault(name, sample.case)
    if options.scorer:
        return NewSuite(cases, options.scorer)
    scores = _scores(logs)
    usable = [name for name, values in scores.items() if _are_shares(values)]
    if not (score := options.score or next(iter(usable), None)):
        found = f"none of {listed(list(scores))} is" if scores else "the log has no score that is"
        raise BenchlockError(f"{found} a number from 0 to 1 for each sample; give --scorer NAME")
    _require_usable(score, scores)
    if others := [name for name in scores if name != score]:
        note(f"The score is the log's {score}. Beside it, as measures: {listed(others, 10)}.")
    scorer = yaml.safe_dump({"name": IMPORTED, "score": score}, default_flow_style=True, width=1000)
    return NewSuite(cases, scorer.strip())


def _scores(logs: Sequence[Log]) -> dict[str, list[float]]:
    scores = defaultdict(list)
    for sample in (sample for log in logs for sample in log.samples if not sample.loss):
        for name, value in sample.scores.items():
            scores[name].append(value)
    return dict(scores)


def _are_shares(values: Sequence[float]) -> bool:
    return all(0 <= value <= 1 for value in values)


def _require_usable(score: str, scores: Mapping[str, Sequence[float]]) -> None:
    if score not in scores:
        known = listed(list(scores), 20, "; ") or "none"
        raise BenchlockError(f"the log has no score {score!r} that is a number; it has: {known}")
    if not _are_shares(values := scores[score]):
        raise BenchlockError(
            f"the score {score!r} runs from {min(values):g} to {max(values):g}, not within 0 to 1; "
            "keep another with --score, or give --scorer"
        )


def _imported(subject: Subject[Log], options: Options, suite: Proposal) -> Imported:
    logs = subject.parts
    _check_scoring(suite.plan.scoring.method, _scores(logs), options)
    trials = _losing_other_cases(list(_trials(logs, options, id_column_of(suite))), suite)
    usages = [each.usage for _, _, each in trials if not each.loss or each.usage != Usage()]
    records = [_record(logs[0].tool, *trial) for trial in trials]
    notes: dict[str, Any] = {"tool": logs[0].tool, SUBJECT: subject.hash}
    if reduced := sorted({name for log in logs for name in log.reduced}):
        notes[REDUCED] = reduced
    return Imported(records, notes | spend_notes(usages))


def _check_scoring(method: Method, scores: Mapping[str, Sequence[float]], options: Options) -> None:
    name, kept = method.scorer.name, method.scorer.options.get("score")
    asked = options.scorer and re.search(rf"(?<!\w){re.escape(name)}\b", options.scorer)
    if (options.scorer and not asked) or options.score not in (None, kept):
        raise BenchlockError(
            f"the suite exists, and is scored by {kept or name}: change its suite.yaml and run "
            "`benchlock amend`, or make another with experiment=NEW"
        )
    if name == IMPORTED:
        _require_usable(str(kept), scores)
    elif reads_transcripts(method):
        raise BenchlockError("the suite scores work in a sandbox, which a log does not hold")
    elif means := [f"{each} {fmean(values):.3g}" for each, values in scores.items()]:
        note(f"Scored by {name}, in place of the log's own {listed(means, 10, '; ')}.")


def _losing_other_cases(trials: Sequence[_Trial], suite: Proposal) -> list[_Trial]:
    """Numbers that serve as ids match any suite's. An answer to another question is not scored."""
    cases = {name: sample.case for name, _, sample in trials}
    others = [
        each.id
        for each in suite.scenarios
        if (case := cases.get(each.id))
        and each.prompt.strip() not in case.prompt
        and not {str(one).strip() for one in accepted(each)} & {one.strip() for one in case.target}
    ]
    if others:
        note(
            f"{len(others)} case(s) have another prompt and target in the log than in the suite, "
            f"and count as lost: id {listed(others)}. If the ids do not line up, give --id-column"
        )
    lost, loss = set(others), "the log has another prompt and target under this id"
    return [
        (name, repeat, replace(sample, loss=loss) if name in lost else sample)
        for name, repeat, sample in trials
    ]


def _record(tool: str, name: str, repeat: int, sample: Sample) -> Record:
    if sample.loss:
        return closing_record(name, repeat, loss=(tool, sample.loss))
    opening = Opening(sample.case.system, sample.case.prompt)
    events = [*sample.transcript.events, OPENING.of(opening), SCORES.of(dict(sample.scores))]
    evidence = encode_trace(replace(sample.transcript, events=events))
    return closing_record(name, repeat, evidence=evidence)
