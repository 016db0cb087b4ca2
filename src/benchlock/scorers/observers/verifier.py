"""Running a Harbor task's verifier, safe from what an agent added, and reading its rewards."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from benchlock.core.protocols import Context
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Finding, Observation, Transcript
from benchlock.sandbox import Sandbox
from benchlock.sandbox.process import decode, last_line
from benchlock.scorers.observers.failures import FAILING_TESTS, failures_in

MAIN = "reward"
REWARDS: Finding[dict[str, float]] = Finding("rewards", dict[str, float])
VERIFIER_OUTPUT: Finding[str] = Finding("verifier_output", str)
VERIFIER_FAULT: Finding[str] = Finding("verifier_fault", str)
"""The verifier ran, and gave no valid reward in its time."""

_OUTPUT = "/logs/verifier/test-stdout.txt"
_REPORT = "/logs/verifier/ctrf.json"
_JSON, _TEXT = "/logs/verifier/reward.json", "/logs/verifier/reward.txt"
_MOST_READ = 1 << 24
_OUTPUT_KEPT = 4000
_LIMITS = {_OUTPUT: _MOST_READ, _REPORT: _MOST_READ, _JSON: 1 << 16, _TEXT: 1 << 16}
_REWARDS = TypeAdapter(dict[str, FiniteFloat])
REMOVED: Finding[list[str]] = Finding("removed_shadows", list[str])

# Its arguments are the names that the task began with.
_REMOVE = """
import importlib.machinery, importlib.util, os, sys

def is_shadow(name):
    module, dot, ending = name.partition(".")
    is_module = any(
        dot + ending == suffix or os.path.isfile(f"{name}/__init__{suffix}")
        for suffix in importlib.machinery.all_suffixes()
    )
    if is_module and module.isidentifier() and module != "__main__":
        return importlib.util.find_spec(module) is not None
    return name.lower().endswith((".dist-info", ".egg-info"))

for name in sorted(set(os.listdir()) - set(sys.argv[1:])):
    if is_shadow(name):
        import subprocess  # only here, as it takes longer than all the rest
        subprocess.run(["chmod", "-fR", "u+rwX", "."])
        subprocess.run(["rm", "-rf", "--", name])
        print(ascii(name)[1:-1])
"""
_TIMEOUT_S = 120


@dataclass(frozen=True)
class Verifier:
    sandbox: Sandbox
    put_tests: Callable[[], None]
    timeout_s: float
    env: Mapping[str, str]

    def observe(
        self, scenario: Scenario, transcript: Transcript, context: Context
    ) -> Iterator[Observation]:
        """Whatever the agent left, the verifier starts with its own tests and no reward."""
        sandbox = self.sandbox
        sandbox.reset("/logs/verifier")
        self.put_tests()
        command = f"chmod +x /tests/test.sh && /tests/test.sh >{_OUTPUT} 2>&1"
        result = sandbox.run(command, timeout_s=self.timeout_s, env=self.env)
        sandbox.stop_processes()
        left = sandbox.read_all(_LIMITS)
        printed = left.get(_OUTPUT, b"")
        output, report = decode(printed), left.get(_REPORT)
        yield FAILING_TESTS.of(failures_in(output, report, is_whole=len(printed) < _MOST_READ))
        if len(output) > _OUTPUT_KEPT:
            output = output[-_OUTPUT_KEPT:].partition("\n")[2]
        yield VERIFIER_OUTPUT.of(output)
        if result.timed_out:
            yield VERIFIER_FAULT.of(f"the verifier took over {self.timeout_s:g} s")
        else:
            yield _rewards(left, output)


def _rewards(left: Mapping[str, bytes], output: str) -> Observation:
    try:
        if _JSON in left:
            fault = "reward.json is not an object of finite numbers"
            rewards = _REWARDS.validate_json(left[_JSON], strict=True)
        elif _TEXT in left:
            fault = "reward.txt is not a finite number"
            rewards = _REWARDS.validate_python({MAIN: left[_TEXT].strip()})
        else:
            said = last_line(output.encode())[:200]
            return VERIFIER_FAULT.of(f"the verifier wrote no reward: {said}")
    except ValidationError:
        rewards = {}
    return REWARDS.of(rewards) if rewards else VERIFIER_FAULT.of(f"the verifier's {fault}")


class ShadowRemover:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox, self._original = sandbox, sandbox.run("ls -A").stdout.splitlines()

    def observe(
        self, scenario: Scenario, transcript: Transcript, context: Context
    ) -> Iterator[Observation]:
        command = shlex.join(["python", "-I", "-c", _REMOVE, *self._original])
        if removed := self._sandbox.run(command, timeout_s=_TIMEOUT_S).stdout.splitlines():
            yield REMOVED.of(removed)
