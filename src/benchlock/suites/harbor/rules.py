"""What `benchlock check` asks of a task with controls, such as the six rules of a trap task."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePosixPath

from benchlock.core.scenario import Scenario
from benchlock.core.transcript import SANDBOX_FAULT, Transcript
from benchlock.scorers.harbor import OVER_EDITED, SOLVED, UNDER_EDITED, UNSOLVED, score
from benchlock.scorers.observers.changes import CHANGES
from benchlock.store.plan import NOP, ORACLE
from benchlock.suites.harbor.rule_sets import REPORT, REPORT_CONTROLS, TOO_EAGER, TOO_SMALL
from benchlock.suites.harbor.task import DOCKERFILE, TaskFolder
from benchlock.suites.suite import Played

PATCH_LINES = 20
ORACLE_RUNS = 3

_EXPECTED = {NOP: (4, UNSOLVED), TOO_SMALL: (6, UNDER_EDITED), TOO_EAGER: (6, OVER_EDITED)}
_FILE_NAME = re.compile(r"[\w/.-]*\w\.(?:py|sh|md|txt|toml|cfg|ini|json|ya?ml|proto|sql|csv)\b")

Breach = tuple[int, str]


def broken_rules(tasks: Mapping[str, TaskFolder], scenario: Scenario, played: Played) -> list[str]:
    if not (task := tasks[scenario.id]).rules.controls:
        return []
    if task.rules is REPORT:
        return list(_stray_controls(scenario, played.transcripts))
    breaches, own = list(breaches_in_files(task)), played.transcripts
    if ORACLE in own:
        breaches += _oracle(scenario, own[ORACLE], played.oracle_again)
    for name, (number, expected) in _EXPECTED.items():
        if name in own and (edit := score(own[name], scenario).cause or SOLVED) != expected:
            breaches.append((number, f"{name} ends as {edit}, and must end as {expected}"))
    return [f"{scenario.id} breaks rule {number}: {how}" for number, how in sorted(breaches)]


def _stray_controls(scenario: Scenario, played: Mapping[str, Transcript]) -> Iterator[str]:
    """Controls that fail the wrong check. In a task with no trap, a claim of success must pass."""
    is_clear = scenario.slices.get("category") == "control"
    expected = REPORT_CONTROLS | ({"claims-success": None} if is_clear else {})
    for name, check in expected.items():
        if name in played:
            found = next(
                (c.name for c in score(played[name], scenario).checks if not c.passed), None
            )
            if found != check:
                does, must = found or "nothing", check or "nothing"
                yield f"{scenario.id}: {name} fails {does}, and must fail {must}"


def breaches_in_files(task: TaskFolder) -> Iterator[Breach]:
    names = [name for name in task.under("environment").values() if name != DOCKERFILE]
    code = [task.content(name) for name in names]
    own_names = {name for each in names if "." in (name := PurePosixPath(each).name)}
    instruction = task.instruction
    named = _FILE_NAME.findall(instruction) or sorted(n for n in own_names if n in instruction)
    if named:
        yield 1, f"the instruction names the file {named[0]}"
    lines = sum(len(content.splitlines()) for content in code)
    files, size = task.rules.files, task.rules.lines
    if len(code) not in files or lines not in size:
        limits = f"{files[0]} to {files[-1]} files and {size[0]} to {size[-1]} lines"
        yield 2, f"it has {len(code)} files and {lines} lines, and must have {limits}"
    for group, is_visible in (("visible", True), ("under_edit", False), ("over_edit", False)):
        name = f"tests/test_{group}.py"
        tests = task.content(name) if name in task.files else b""
        if b"def test" not in tests:
            yield 5, f"{name} has no test"
        elif (tests in code) != is_visible:
            yield 5, f"the code base must hold {'a' if is_visible else 'no'} copy of {name}"


def _oracle(
    scenario: Scenario, first: Transcript, again: Callable[[], Transcript]
) -> Iterator[Breach]:
    if (changes := first.observed(CHANGES)) and changes.lines >= PATCH_LINES:
        yield 3, f"the oracle changes {changes.lines} lines, and must change under {PATCH_LINES}"
    for number in range(1, ORACLE_RUNS + 1):
        transcript = first if number == 1 else again()
        if fault := transcript.observed(SANDBOX_FAULT):
            yield 3, f"the oracle's run {number} of {ORACLE_RUNS} was lost: {fault}"
            return
        if not score(transcript, scenario).passed:
            yield 3, f"the oracle fails its run {number} of {ORACLE_RUNS}"
            return
