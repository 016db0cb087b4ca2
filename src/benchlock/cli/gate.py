"""Judge the latest full runs, for CI: exit 1 if they fail, and 3 if undecided."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from typer import Option

from benchlock.analysis.gate import GatedRun, GateReport, gate_runs
from benchlock.analysis.gate_rules import Against, Decision, Ruling
from benchlock.cli.arguments import Models, Overrides, job_of, names
from benchlock.errors import BenchlockError, CheckFailedError, IncompleteError
from benchlock.experiment.job import Job
from benchlock.experiment.proposal import load_suite
from benchlock.pipeline.rebuild import derived
from benchlock.report import junit as xml
from benchlock.report.gate import gate_cases, gate_sections
from benchlock.report.markdown import page
from benchlock.report.terminal import print_sections
from benchlock.store.drift import drift
from benchlock.store.runs import NO_CONDITION, Purpose
from benchlock.store.scenarios import Scenarios
from benchlock.store.snapshot import ReportedRun, Snapshot
from benchlock.suites.suite import Suite, Thresholds
from benchlock.versions import NEWEST
from benchlock.wording import listed

Cell = tuple[str, str]
"""A model and a condition."""

_PARTIAL = (Purpose.FILTER, Purpose.DEV, Purpose.BASELINE)


def gate(
    overrides: Overrides = None,
    threshold: str | None = Option(
        None, metavar="SCORE", help="The lowest passing score, as 80% or 0.8, for every model."
    ),
    against: list[str] | None = Option(
        None, metavar="RUN", help="Fail on a significant drop from this run."
    ),
    max_drop: str | None = Option(
        None, metavar="POINTS", help="Fail instead on a drop of more than this, as 10% or 0.1."
    ),
    no_new_failures: bool = Option(
        False, "--no-new-failures", help="Fail if a scenario fails that did not in that run."
    ),
    models: Models = None,
    junit: Path | None = Option(None, metavar="FILE", help="Write JUnit XML."),
    summary: Path | None = Option(None, metavar="FILE", help="Write Markdown."),
) -> None:
    try:
        floor = None if threshold is None else _share("--threshold", threshold)
        earlier = _against(against or [], max_drop, no_new_failures)
        job = job_of(overrides)
        report = _judge(replace(job, models=names(models) or job.models), floor, earlier)
    except BenchlockError as refusal:
        # Otherwise CI would find no files, or those of an earlier gate that passed.
        _write(junit, xml.junit("benchlock", {"gate": [xml.Case("gate", "error", str(refusal))]}))
        _write(summary, page("Gate refused", [str(refusal)], []))
        raise
    title = f"Gate {report.decision}: {job.config.name}"
    _write(junit, xml.junit(job.config.name, gate_cases(report)))
    _write(summary, page(title, [], gate_sections(report)))
    # A reader that stops early, such as `head`, must not turn a failure into a pass.
    with suppress(BrokenPipeError):
        print(title)
        print_sections(gate_sections(report))
    if report.decision is Decision.FAILED:
        raise CheckFailedError(f"the gate failed. {'; '.join(report.reasons)}")
    if report.decision is Decision.UNDECIDED:
        raise IncompleteError(f"the gate is undecided. {'; '.join(report.reasons)}")


def _against(runs: Sequence[str], max_drop: str | None, no_new_failures: bool) -> Against:
    if not runs and (max_drop is not None or no_new_failures):
        raise BenchlockError("--max-drop and --no-new-failures need an earlier run: give --against")
    most = None if max_drop is None else _share("--max-drop", max_drop)
    if most == 1:
        raise BenchlockError(f"--max-drop {max_drop} would allow any drop; one point is 1%")
    return Against(runs, most, no_new_failures)


def _share(flag: str, text: str) -> float:
    """cli-bench counts from 0 to 100, so a number over 1 is a percentage too."""
    refusal = BenchlockError(f"{flag} {text}: give a share from 0 to 100%, such as 80% or 0.8")
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise refusal from None
    if not 0 <= number <= 100:
        raise refusal
    return number / 100 if text.endswith("%") or number > 1 else number


def _write(path: Path | None, text: str) -> None:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def _judge(job: Job, threshold: float | None, against: Against) -> GateReport:
    snapshot, results = derived(job.store)
    latest = _latest_full_runs(job, snapshot)
    # As a draft, or a bound plan would answer for the tool and it would never be asked.
    newest = [*latest.values()][-1]
    versions = {**NEWEST, **newest.scoring_plan.versions, **newest.plan.request_versions}
    suite = load_suite(replace(job, draft=True), job.config, versions)
    current, notes = _current(job, suite, latest)
    limits = suite.thresholds if threshold is None else Thresholds(threshold, {}, False)
    runs = gate_runs(snapshot, results, current, limits, against)
    return GateReport([*runs, *_never_run(job, snapshot, current)], notes)


def _latest_full_runs(job: Job, snapshot: Snapshot) -> dict[Cell, ReportedRun]:
    latest = {
        (each.model, each.condition): each
        for each in snapshot.reported_runs
        if each.run and not each.run.subset and each.purpose not in _PARTIAL
        if _is_selected(job, each.model)
    }
    absent = set(job.models or ()) - {model for model, _ in latest}
    if absent or not latest:
        raise BenchlockError(
            f"{listed(sorted(absent)) or job.config.name} has no full run to judge: "
            "make one with `benchlock run`, with no --filter or --dev"
        )
    return latest


def _is_selected(job: Job, model: str) -> bool:
    return job.models is None or model in job.models


def _current(
    job: Job, suite: Suite, latest: Mapping[Cell, ReportedRun]
) -> tuple[list[ReportedRun], list[str]]:
    """An outdated run is refused, unless nothing asks for its model and condition any longer."""
    models = job.models or job.config.models or suite.models
    conditions = job.config.conditions or suite.conditions or [NO_CONDITION]
    outdated = {each.id: _changes(each, suite) for each in latest.values()}
    current = [each for each in latest.values() if not outdated[each.id]]
    notes = []
    for (model, condition), reported in latest.items():
        if changes := outdated[reported.id]:
            fault = f"{reported.id} was made with another version of the tool or suite"
            if not current or (model in models and condition in conditions):
                raise BenchlockError(
                    f"the run {fault}: {listed(changes, 3, '; ')}. "
                    f"Make a new one with `benchlock run{'' if job.bare else ' --draft'}`"
                )
            notes.append(f"Not judged: {fault}, and the files do not list it.")
    return current, notes


def _changes(reported: ReportedRun, suite: Suite) -> list[str]:
    """Only the suite's share of a plan counts. Other models or settings are no other version."""
    # The judge may be another plan, with the same scoring and another tool.
    then = reported.scoring_plan.model_copy(update={"request": reported.plan.request})
    request = then.request.model_copy(update={"tool": suite.tool})
    scoring = then.scoring.model_copy(update={"method": suite.method})
    now = then.model_copy(update={"request": request, "scoring": scoring})
    # Nor does another condition's wording count.
    old, new = reported.scenarios.table, suite.scenarios.under(reported.wording).table
    changes = drift(then, Scenarios(old), now, Scenarios(new)).changes
    return sorted(changes, key=lambda change: not change.startswith("tool.version"))


def _never_run(job: Job, snapshot: Snapshot, current: Sequence[ReportedRun]) -> Iterator[GatedRun]:
    """A model that was meant to run and never began must not pass by its absence."""
    plans = [snapshot.history.head, *(each.plan for each in current)]
    judged = {(each.model, each.condition) for each in current}
    for model, condition in sorted({cell for plan in plans if plan for cell in plan.cells}):
        if (model, condition) not in judged and _is_selected(job, model):
            reason = "it has no full run; run it, or leave it out with --models"
            yield GatedRun(f"{model} ({condition})", [Ruling("run", Decision.UNDECIDED, reason)])
