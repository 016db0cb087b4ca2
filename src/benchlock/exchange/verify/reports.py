"""Comparing an experiment's stored report, in each of its forms, with the rebuilt results."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchlock.core.console import note
from benchlock.core.documents import Json, read_text, require_format
from benchlock.core.errors import BenchlockError, DamagedError
from benchlock.core.escaping import printable
from benchlock.core.files import shown
from benchlock.core.wording import percent
from benchlock.report.pages import dvc
from benchlock.report.pages.markdown import report_page
from benchlock.report.results import METHOD, Results, RunResult
from benchlock.store.store import METRICS_FILE, PLOT_FILE, REPORT_FILE, RESULTS_FILE

REPORT_FILES = (RESULTS_FILE, REPORT_FILE, METRICS_FILE, PLOT_FILE)

# The keys of results.json that hold sentences, which a later release may word otherwise.
_PROSE = ("cause", "why_unplanned", "reason", "interval", "no_interval", "method")
_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, RecursionError, csv.Error)
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)*")
_CELL = re.compile(r"((?:\\.|[^\\|])*)\|")
_SCORE = re.compile(r"\d+\.\d%")

Comparison = Callable[[Results, str], Iterator[str]]


def stored_results(folder: Path) -> tuple[Json, bool]:
    """results.json, and whether its layout is older than this release's."""
    path = folder / RESULTS_FILE
    try:
        body = dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        raise DamagedError(f"{shown(path)} is missing") from None
    except _UNREADABLE as error:
        raise DamagedError(f"{shown(path)} was altered: {error}") from None
    found = require_format(path, body.pop("format", None), Results.FORMAT)
    method = body.pop("method", None)
    if type(method) is not int or method < 1:
        raise DamagedError(f"{shown(path)} was altered: its method is {method!r}")
    if method > METHOD:
        raise BenchlockError(
            f"{shown(path)} has method {method}, newer than {METHOD}: upgrade Benchlock"
        )
    return body, method < METHOD or found < Results.FORMAT


def stored_method(folder: Path) -> int:
    """The `method` in results.json. If that is unreadable, today's: `report_faults` reports it."""
    with suppress(OSError, *_UNREADABLE):
        if (method := json.loads((folder / RESULTS_FILE).read_bytes())["method"]) in range(
            1, METHOD
        ):
            return int(method)
    return METHOD


def report_faults(folder: Path, results: Results) -> Iterator[str]:
    """Files in today's layout must be the same to the letter, and older ones in their numbers."""
    try:
        stored, is_older = stored_results(folder)
    except DamagedError as error:
        yield str(error)
        return
    forms: dict[str, Comparison] = {
        RESULTS_FILE: lambda _, text: _line_differences(results.text(), text),
        REPORT_FILE: lambda _, text: _line_differences(report_page(results), text),
        PLOT_FILE: _plot_differences,
        METRICS_FILE: _metrics_differences,
    }
    if is_older:
        forms[RESULTS_FILE] = lambda *_: _results_differences(stored, results)
        forms[REPORT_FILE], forms[PLOT_FILE] = _older_page_differences, _older_plot_differences
    for name, compare in forms.items():
        yield from _file_faults(folder / name, results, compare)


def _file_faults(path: Path, results: Results, compare: Comparison) -> Iterator[str]:
    try:
        difference = next(compare(results, read_text(path)), None)
    except BenchlockError as error:
        yield str(error)
        return
    except _UNREADABLE:
        difference = "it is not laid out as any release wrote it"
    if difference:
        yield (
            f"{shown(path)} does not match the raw record: {difference}. "
            "If runs were added, `benchlock run` rewrites it"
        )


def _line_differences(rebuilt: str, stored: str) -> Iterator[str]:
    pairs = zip(stored.splitlines(), rebuilt.splitlines(), strict=False)
    for number, (was, now) in enumerate(pairs, start=1):
        if was != now:
            yield f"line {number} is {was.strip()[:100]!r}, not {now.strip()[:100]!r}"
    if stored != rebuilt:
        yield "its end differs"


def _plot_differences(results: Results, stored: str) -> Iterator[str]:
    return _line_differences(dvc.plot(results, dvc.CUT_OFF in stored.partition("\n")[0]), stored)


def _metrics_differences(results: Results, stored: str) -> Iterator[str]:
    """The file names the runs that it is of. In its first layout it was of them all."""
    if "planned" not in (keys := json.loads(stored)):
        rebuilt = dvc.metrics(results, dvc.run_ids_in(stored), dvc.CUT_OFF in keys)
        return _line_differences(rebuilt, stored)
    known: Json = results.spend["total"].model_dump()
    for kind, runs in (("planned", results.planned), ("unplanned", results.unplanned)):
        known[kind] = {_first_name(run): run.model_dump(include={"score"})["score"] for run in runs}
    return _value_differences(keys, known, ())


def _first_name(run: RunResult) -> str:
    """What the first layout called a run."""
    is_apart = run.why_unplanned and run.segments
    return f"{run.cell}, unplanned {run.run_id[-6:]}" if is_apart else run.cell


def _older_plot_differences(results: Results, stored: str) -> Iterator[str]:
    """It may have the rows in another order, and a row with no numbers for an unscored run."""
    was, now = (
        sorted(row[:4] for row in csv.reader(io.StringIO(text)) if any(row[1:]))
        for text in (stored, dvc.plot(results))
    )
    return _value_differences(was, now, ("rows",))


def _older_page_differences(results: Results, stored: str) -> Iterator[str]:
    """Its two leaderboards must give each run its score. The rest cannot be rebuilt."""
    shows, title = Counter[tuple[str, str, str]](), ""
    for line in stored.splitlines():
        title = line if line.startswith("#") else title
        cells = [re.sub(r"\\(.)", r"\1", cell).strip() for cell in _CELL.findall(line)[1:]]
        score = next(filter(None, map(_SCORE.match, cells[1:])), None)
        if score and title in ("## Planned runs", "## Unplanned runs"):
            shows[title.split()[1].lower(), cells[0].removesuffix(" (baseline)"), score[0]] += 1
    scored = (run for run in results.runs if run.score is not None)
    known = Counter(
        (run.kind, " ".join(printable(run.model).split()), percent(run.score)) for run in scored
    )
    for kind, model, figure in known - shows:
        yield f"it lacks the {kind} score of {model}, {figure}"
    for kind, model, figure in shows - known:
        yield f"nothing gives {model} the {kind} score {figure}"
    if stored != report_page(results):
        note(
            f"warning: the {REPORT_FILE} of {results.experiment} is an older release's, so only "
            f"its scores were checked. Take other numbers from {RESULTS_FILE}, which was checked "
            "in full."
        )


def _results_differences(stored: Json, results: Results) -> Iterator[str]:
    """Later layouts only add keys, so all that an older one holds must still be there."""
    stored, rebuilt = dict(stored), json.loads(results.text())
    caveats = [[], *map(_NUMBER.findall, results.caveats)]
    for caveat in stored.pop("caveats"):
        if _NUMBER.findall(caveat) not in caveats:
            yield f"nothing gives the caveat {caveat[:100]!r}"
    for body in (stored, rebuilt):
        for kind in ("planned", "unplanned"):
            body[kind] = sorted(body[kind], key=lambda run: run["run_id"])
    yield from _value_differences(stored, rebuilt, ())


def _value_differences(stored: Any, rebuilt: Any, keys: tuple[str, ...]) -> Iterator[str]:
    place = ".".join(keys)
    if isinstance(stored, dict) and isinstance(rebuilt, dict):
        for key, value in stored.items():
            if key in rebuilt:
                yield from _value_differences(value, rebuilt[key], (*keys, key))
            else:
                yield f"nothing gives {'.'.join((*keys, key))}"
    elif isinstance(stored, list) and isinstance(rebuilt, list):
        if len(stored) != len(rebuilt):
            yield f"{place} lists {len(stored)}, not {len(rebuilt)}"
        for index, (was, now) in enumerate(zip(stored, rebuilt, strict=False)):
            name = now.get("run_id", index) if isinstance(now, dict) else index
            yield from _value_differences(was, now, (*keys, str(name)))
    elif stored != rebuilt:
        is_prose = keys[-1] in _PROSE and isinstance(stored, str) and isinstance(rebuilt, str)
        if not is_prose or _NUMBER.findall(stored) != _NUMBER.findall(rebuilt):
            yield f"{place} is {stored!r:.100}, not {rebuilt!r:.100}"
