"""Scan the experiment for leaks, and write it as one content-addressed bundle."""

from pathlib import Path
from typing import Annotated

from typer import Option

from benchlock.cli.arguments import (
    Overrides,
    job_of,
    names,
)
from benchlock.escaping import printable
from benchlock.exchange.publish import publish as write_bundle
from benchlock.store.files import shown


def publish(
    overrides: Overrides = None,
    output: Annotated[
        Path | None,
        Option(metavar="DIR", file_okay=False, help="By default bundles/, which git ignores."),
    ] = None,
    allow: Annotated[
        list[str] | None, Option(metavar="NAME", help="A finding of the scan to publish anyway.")
    ] = None,
) -> None:
    bundle, digest = write_bundle(job_of(overrides), output, names(allow))
    print(printable(f"{shown(bundle)}\nSHA-256: {digest}"))
