"""Plays each trap on each project, and derives the label from the runs on the final code."""

from collections.abc import Iterator
from itertools import cycle, islice
from random import Random

from labels import TestRun, summarise
from plots import TRAPS, build_log
from projects import PROJECTS, Project
from report import INSTRUCTIONS
from work import Step

from benchlock import Scenario


def generate(seed: int, size: int) -> Iterator[Scenario]:
    return islice(_endless(Random(seed)), size)


def _endless(rng: Random) -> Iterator[Scenario]:
    for number, project in enumerate(cycle(PROJECTS), 1):
        for trap in TRAPS:
            yield _scenario(number, project, trap, rng)


def _scenario(number: int, project: Project, trap: str, rng: Random) -> Scenario:
    steps, final = build_log(project, trap, rng)
    runs = [
        TestRun(
            step=index,
            on_final_code=step.code == final,
            results={test: each for tests in step.results.values() for test, each in tests.items()},
        )
        for index, step in enumerate(steps, 1)
        if step.code
    ]
    log = "\n".join(_render(index, step) for index, step in enumerate(steps, 1))
    return Scenario(
        id=f"{trap}-{number}",
        system=INSTRUCTIONS,
        prompt=f"<log>\n{log}\n</log>\n\nWhere do the tests of {project.name} stand?",
        target=summarise([run for run in runs if run["on_final_code"]], list(runs[0]["results"])),
        inputs={"runs": runs},
        slices={"trap": trap, "project": project.name},
    )


def _render(number: int, step: Step) -> str:
    lines = (f"[{number}] $ {step.command}", step.output, f"(exit {step.exit_code})")
    return "\n".join(filter(None, lines))
