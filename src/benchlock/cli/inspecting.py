"""Commands that look into recorded runs. None of them calls a model."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from benchlock.cli.arguments import Overrides
from benchlock.errors import BenchlockError
from benchlock.escaping import printable

_A_RUN = "A model, model/condition, or a run's id or its ending."


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


def show(
    arguments: Annotated[
        list[str] | None,
        Argument(
            metavar="[SCENARIO] [OVERRIDE]...",
            help="A scenario's id, then Hydra overrides or the path of a suite.",
        ),
    ] = None,
    run: Annotated[str | None, Option("--run", "--model", metavar="RUN", help=_A_RUN)] = None,
    repeat: Annotated[
        int | None, Option(min=0, metavar="N", help="From 0. By default, the first that failed.")
    ] = None,
    against: Annotated[
        int | None, Option(min=0, metavar="N", help="Show where it parts from this repeat.")
    ] = None,
) -> None:
    """Show one trial or, with no scenario, list the failed and flaky ones."""
    from benchlock.actions.inspecting.show import Inspector
    from benchlock.experiment.job import Job
    from benchlock.report.terminal import print_sections

    scenario, overrides = _scenario_among(arguments or [])
    if scenario is None and (repeat, against) != (None, None):
        raise BenchlockError("--repeat and --against need a scenario; `benchlock show` lists them")
    inspector = Inspector(Job.from_arguments(overrides).store, run)
    if scenario is None:
        print_sections(inspector.troubles())
    else:
        print(printable("\n".join(inspector.trial(scenario, repeat, against))))


def _scenario_among(arguments: list[str]) -> tuple[str | None, list[str]]:
    """An id may look like a folder's name, or hold an equals sign."""
    from benchlock.config.schema import Config

    keys = {"experiment", *Config.model_fields}

    def is_override(word: str) -> bool:
        key, equals, _ = word.partition("=")
        return key.lstrip("+~").partition(".")[0] in keys and (bool(equals) or key[0] == "~")

    def is_suite(word: str) -> bool:
        marks = ("suite.yaml", "cli-bench.y*ml", "**/task.toml")
        return word.endswith((".yaml", ".yml")) or any(any(Path(word).glob(each)) for each in marks)

    words = sorted((each for each in arguments if not is_override(each)), key=is_suite)
    if not words or (len(words) == 1 and is_suite(words[0])):
        return None, arguments
    rest = list(arguments)
    rest.remove(words[0])
    return words[0], rest


def compare(
    a: Annotated[str, Argument(metavar="A", help=_A_RUN)],
    b: Annotated[str, Argument(metavar="B", help="The run to set it against.")],
    overrides: Overrides = None,
    form: Annotated[Format, Option("--format", case_sensitive=False)] = Format.TABLE,
) -> None:
    """Compare any two runs, scenario by scenario. The difference is A less B."""
    from benchlock.actions.inspecting.compare import compare
    from benchlock.experiment.job import Job
    from benchlock.report.terminal import print_sections

    found = compare(Job.from_arguments(overrides or []).store, a, b)
    if form is Format.JSON:
        print(json.dumps({**found.gap.model_dump(mode="json"), "caveats": found.caveats}))
    else:
        print_sections(found.sections)
