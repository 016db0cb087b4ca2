"""Finding a suite, and telling which kind it is."""

from pathlib import Path

from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown
from benchlock.core.project import BUNDLED, Project
from benchlock.core.versions import LM_EVAL
from benchlock.suites.suite import Suite, SuiteRequest

SUITE_FILE, PINS_FILE = "suite.yaml", "pins.json"
ASSEMBLER = "benchlock_tasks.py"
LM_EVAL_PREFIX = f"{LM_EVAL}:"


def find(project: Project, suite: str) -> Path | None:
    places = (project.root / "suites" / suite, project.root / suite, BUNDLED / "suites" / suite)
    return next((place for place in places if place.exists() or assembled_suite(place)), None)


def assembled_suite(place: Path) -> Path | None:
    """The suite whose code puts together the Harbor tasks at SUITE, SUITE/tasks or one in that."""
    around = (each.parent for each in (place, place.parent) if each.name == "tasks")
    return next((each for each in (place, *around) if (each / ASSEMBLER).is_file()), None)


def locate(project: Project, suite: str) -> Path:
    """A suite's suite.yaml, its cli-bench file or its folder of Harbor tasks.

    One of lm-eval's has the project's root, from which its paths are read.
    """
    if suite.startswith(LM_EVAL_PREFIX):
        return project.root
    if (path := find(project, suite)) is None:
        known = {path.name for root in (project.root, BUNDLED) for path in root.glob("suites/*/")}
        raise BenchlockError(f"suite: there is no {suite}; there are: {', '.join(sorted(known))}")
    inside = (path / name for name in (SUITE_FILE, "cli-bench.yaml", "cli-bench.yml"))
    return next((file for file in inside if file.is_file()), path)


def load(request: SuiteRequest) -> Suite:
    path = request.path
    if path.name == SUITE_FILE:
        from benchlock.suites import questions

        return questions.load(request)
    if request.wordings:
        raise BenchlockError(
            f"conditions.{min(request.wordings)}: `prompt` and `options` are for a suite.yaml; "
            "any other suite's condition can have a `system`"
        )
    is_lm_eval = request.name.startswith(LM_EVAL_PREFIX)
    if request.dev:
        name = request.name if is_lm_eval else shown(path)
        raise BenchlockError(f"--dev: {name} has no development cases; use --draft --filter")
    if is_lm_eval:
        from benchlock.suites import lm_eval

        return lm_eval.load(request.name.removeprefix(LM_EVAL_PREFIX), request)
    if path.is_file():
        from benchlock.suites import clibench

        return clibench.load(request)
    if not (assembled_suite(path) or any(path.rglob("task.toml"))):
        raise BenchlockError(f"{shown(path)} has no suite.yaml, cli-bench.yaml or Harbor task")
    from benchlock.suites import harbor

    return harbor.load(request)
