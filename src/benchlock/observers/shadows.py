"""Keeping what an agent adds to its working folder from standing in for the verifier's modules.

A verifier that puts that folder first on Python's path would import `pytest_timeout.py` from it,
or load a plugin that a `.dist-info` folder there announces.
"""

import shlex
from collections.abc import Iterator

from benchlock.core.protocols import Context
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Finding, Observation, Transcript
from benchlock.sandbox import Sandbox

REMOVED: Finding[list[str]] = Finding("removed_shadows", list[str])

# Its arguments are the names that the task began with.
_REMOVE = """
import importlib.machinery, importlib.util, os, subprocess, sys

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
        subprocess.run(["chmod", "-fR", "u+rwX", "."])
        subprocess.run(["rm", "-rf", "--", name])
        print(ascii(name)[1:-1])
"""
_TIMEOUT_S = 120


class ShadowRemover:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox, self._original = sandbox, sandbox.run("ls -A").stdout.splitlines()

    def observe(
        self, scenario: Scenario, transcript: Transcript, context: Context
    ) -> Iterator[Observation]:
        command = shlex.join(["python", "-I", "-c", _REMOVE, *self._original])
        if removed := self._sandbox.run(command, timeout_s=_TIMEOUT_S).stdout.splitlines():
            yield REMOVED.of(removed)
