"""Commands that look into recorded runs. None of them calls a model."""

import json
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from benchlock.cli.arguments import Overrides

_A_RUN = "A model, model/condition, or a run's id or its ending."


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


def compare(
    a: Annotated[str, Argument(metavar="A", help=_A_RUN)],
    b: Annotated[str, Argument(metavar="B", help="The run to set it against.")],
    overrides: Overrides = None,
    form: Annotated[Format, Option("--format", case_sensitive=False)] = Format.TABLE,
) -> None:
    """Compare any two runs, scenario by scenario. The difference is A less B."""
    from benchlock.formats.terminal import print_sections
    from benchlock.pipeline.compare import compare
    from benchlock.pipeline.job import Job

    found = compare(Job.from_arguments(overrides or []).store, a, b)
    if form is Format.JSON:
        print(json.dumps({**found.gap.model_dump(mode="json"), "caveats": found.caveats}))
    else:
        print_sections(found.sections)
