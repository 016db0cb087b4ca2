"""Judge the latest full runs, for CI: exit 1 if they fail, and 3 if undecided."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from typer import Option

from benchlock.cli.arguments import IncludeGated, Models, Overrides, job_of, names
from benchlock.core.errors import BenchlockError, CheckFailedError, IncompleteError
from benchlock.core.variables import variables
from benchlock.exchange.gated import refuse_gated
from benchlock.pipeline.gate import judge
from benchlock.report.gate import Against, Decision
from benchlock.report.pages import junit as xml
from benchlock.report.pages.gate import gate_cases, gate_sections
from benchlock.report.pages.markdown import page
from benchlock.report.pages.terminal import print_sections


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
    include_gated: IncludeGated = False,
) -> None:
    try:
        floor = None if threshold is None else _share("--threshold", threshold)
        earlier = _against(against or [], max_drop, no_new_failures)
        job = job_of(overrides)
        if junit or summary:  # Both quote what failed trials expected and got.
            refuse_gated(job.store.gated(), include_gated)
        report = judge(replace(job, models=names(models) or job.models), floor, earlier)
    except BenchlockError as refusal:
        # Otherwise CI would find no files, or those of an earlier gate that passed.
        why = variables().secrets.redact(str(refusal))
        _write(junit, xml.junit("benchlock", {"gate": [xml.Case("gate", "error", why)]}))
        _write(summary, page("Gate refused", [why], []))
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
