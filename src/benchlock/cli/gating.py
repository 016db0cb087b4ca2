"""The command that a CI job ends with."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from benchlock.cli.arguments import Overrides, names
from benchlock.errors import BenchlockError, CheckFailedError, IncompleteError


def gate(
    overrides: Overrides = None,
    threshold: Annotated[
        str | None,
        Option(metavar="SCORE", help="The lowest passing score, as 80% or 0.8, for every model."),
    ] = None,
    against: Annotated[
        list[str] | None, Option(metavar="RUN", help="Fail on a significant drop from this run.")
    ] = None,
    models: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Only these models, with commas between.")
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    summary: Annotated[Path | None, Option(metavar="FILE", help="Write Markdown.")] = None,
) -> None:
    """Judge the latest full runs, for CI: exit 1 if they fail, and 3 if undecided."""
    from benchlock.actions.inspecting.gate import gate
    from benchlock.experiment.job import Job
    from benchlock.report import junit as xml
    from benchlock.report.gate import Decision
    from benchlock.report.markdown import page
    from benchlock.report.terminal import print_sections

    try:
        floor = None if threshold is None else _share(threshold)
        job = Job.from_arguments(overrides or [])
        report = gate(replace(job, models=names(models) or job.models), floor, against or [])
    except BenchlockError as refusal:
        # Otherwise CI would find no files, or those of an earlier gate that passed.
        _write(junit, xml.junit("benchlock", {"gate": [xml.Case("gate", "error", str(refusal))]}))
        _write(summary, page("Gate refused", [str(refusal)], []))
        raise
    title = f"Gate {report.decision}: {job.config.name}"
    _write(junit, xml.junit(job.config.name, report.cases))
    _write(summary, page(title, [], report.sections))
    # A reader that stops early, such as `head`, must not turn a failure into a pass.
    with suppress(BrokenPipeError):
        print(title)
        print_sections(report.sections)
    if report.decision is Decision.FAILED:
        raise CheckFailedError(f"the gate failed. {'; '.join(report.reasons)}")
    if report.decision is Decision.UNDECIDED:
        raise IncompleteError(f"the gate is undecided. {'; '.join(report.reasons)}")


def _share(text: str) -> float:
    """cli-bench counts from 0 to 100, so a number over 1 is a percentage too."""
    refusal = BenchlockError(f"--threshold {text}: give a score from 0 to 100%, such as 80% or 0.8")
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
