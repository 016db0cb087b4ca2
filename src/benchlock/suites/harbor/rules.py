"""The six rules of a trap task, which `benchlock check` enforces."""

import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import PurePosixPath

from benchlock.core.scenario import Scenario
from benchlock.sandbox import SandboxError
from benchlock.scorers.grading import SANDBOX_FAULT
from benchlock.scorers.harbor import OVER_EDITED, SOLVED, UNDER_EDITED, UNSOLVED, score
from benchlock.store.plan import NOP, ORACLE
from benchlock.store.scenarios import Scenarios
from benchlock.suites.harbor.environment import HarborEnvironment
from benchlock.suites.harbor.task import DOCKERFILE, Task
from benchlock.suites.harbor.workspace import TOO_EAGER, TOO_SMALL
from benchlock.suites.suite import Trace

FILES = range(8, 11)
LINES = range(300, 501)
PATCH_LINES = 20
ORACLE_RUNS = 3

_EXPECTED = {NOP: (4, UNSOLVED), TOO_SMALL: (6, UNDER_EDITED), TOO_EAGER: (6, OVER_EDITED)}
_FILE_NAME = re.compile(r"[\w/.-]*\w\.(?:py|sh|md|txt|toml|cfg|ini|json|ya?ml|proto|sql|csv)\b")

Traces = Mapping[str, Mapping[str, Trace]]
Breach = tuple[int, str]


def broken_rules(environment: HarborEnvironment, scenarios: Scenarios, traces: Traces) -> list[str]:
    played = (each for each in scenarios if any(each.id in own for own in traces.values()))
    if not (traps := [each for each in played if environment.tasks[each.id].is_trap]):
        return []
    environment.preflight(traps)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = pool.map(partial(_breaches, environment, traces), traps)
        return [
            f"{scenario.id} breaks rule {number}: {how}"
            for scenario, breaches in zip(traps, found, strict=True)
            for number, how in breaches
        ]


def _breaches(environment: HarborEnvironment, traces: Traces, scenario: Scenario) -> list[Breach]:
    own = {name: each[scenario.id] for name, each in traces.items() if scenario.id in each}
    breaches = list(breaches_in_files(environment.tasks[scenario.id]))
    if ORACLE in own:
        breaches += _oracle(environment, scenario, own[ORACLE])
    for name, (number, expected) in _EXPECTED.items():
        if name in own and (edit := score(own[name], scenario).cause or SOLVED) != expected:
            breaches.append((number, f"{name} ends as {edit}, and must end as {expected}"))
    return sorted(breaches)


def breaches_in_files(task: Task) -> Iterator[Breach]:
    names = [name for name in task.under("environment").values() if name != DOCKERFILE]
    code = [(task.folder / name).read_bytes() for name in names]
    own_names = {name for each in names if "." in (name := PurePosixPath(each).name)}
    instruction = task.instruction
    named = _FILE_NAME.findall(instruction) or sorted(n for n in own_names if n in instruction)
    if named:
        yield 1, f"the instruction names the file {named[0]}"
    lines = sum(len(content.splitlines()) for content in code)
    if len(code) not in FILES or lines not in LINES:
        limits = f"{FILES[0]} to {FILES[-1]} files and {LINES[0]} to {LINES[-1]} lines"
        yield 2, f"it has {len(code)} files and {lines} lines, and must have {limits}"
    for group, is_visible in (("visible", True), ("under_edit", False), ("over_edit", False)):
        name = f"tests/test_{group}.py"
        tests = (task.folder / name).read_bytes() if name in task.files else b""
        if b"def test" not in tests:
            yield 5, f"{name} has no test"
        elif (tests in code) != is_visible:
            yield 5, f"the code base must hold {'a' if is_visible else 'no'} copy of {name}"


def _oracle(environment: HarborEnvironment, scenario: Scenario, first: Trace) -> Iterator[Breach]:
    if (lines := first["observed"].get("changes", {}).get("lines", 0)) >= PATCH_LINES:
        yield 3, f"the oracle changes {lines} lines, and must change under {PATCH_LINES}"
    for number in range(1, ORACLE_RUNS + 1):
        try:
            passed = score(
                first if number == 1 else _replay(environment, scenario), scenario
            ).passed
        except SandboxError as error:
            yield 3, f"the oracle's run {number} of {ORACLE_RUNS} was lost: {error}"
            return
        if not passed:
            yield 3, f"the oracle fails its run {number} of {ORACLE_RUNS}"
            return


def _replay(environment: HarborEnvironment, scenario: Scenario) -> Trace:
    with environment.open(scenario) as workspace:
        for command in workspace.script(ORACLE):
            workspace.run(command)
        observed = workspace.inspect()
    if SANDBOX_FAULT in observed:
        raise SandboxError(observed[SANDBOX_FAULT])
    return {"ending": "finished", "observed": observed}
