"""Scan the experiment for leaks, and write it as one content-addressed bundle."""

from pathlib import Path

from typer import Option

from benchlock.cli.arguments import IncludeGated, Overrides, job_of, names
from benchlock.core.escaping import printable
from benchlock.core.files import shown
from benchlock.exchange.publish import publish as write_bundle


def publish(
    overrides: Overrides = None,
    output: Path | None = Option(
        None, metavar="DIR", file_okay=False, help="By default bundles/, which git ignores."
    ),
    allow: list[str] | None = Option(
        None, metavar="NAME", help="A finding of the scan to publish anyway."
    ),
    scores_only: bool = Option(
        False, "--scores-only", help="Only verdicts and scores: no question, label or reply."
    ),
    include_gated: IncludeGated = False,
) -> None:
    job = job_of(overrides)
    bundle, digest = write_bundle(job, output, names(allow), scores_only, include_gated)
    print(printable(f"{shown(bundle)}\nSHA-256: {digest}"))
