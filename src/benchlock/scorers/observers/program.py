"""Running a Python program in the sandbox, and finding out whether it reached its last line."""

import secrets
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from typing import ClassVar

from pydantic import JsonValue, PositiveFloat

from benchlock.core.protocols import CallError, CommandResult, Context
from benchlock.core.reply import Quoted
from benchlock.core.versions import RUN_PYTHON
from benchlock.scorers.observers.probe import Lookup, Probe

FINISHED, RAISED, EXITED, TIMED_OUT = "finished", "raised", "exited early", "timed out"

LOOKUP: ContextVar[Lookup | None] = ContextVar("lookup", default=None)
"""Set while a suite's own scorer runs, as its call of `run_python` does not name the answer."""

_OUTPUT_KEPT = 4000
# An exit status or a printed line is the program's to choose. So the proof that it came to its
# end is a random token, which is taken off the disk before it starts and put back afterwards.
_HARNESS = """\
import os, sys, traceback, types

def main():
    with open(".token") as file:
        token = file.read()
    os.remove(".token")
    with open("program.py", "rb") as file:
        source = file.read()
    report = os.open(".ending", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    write, leave = os.write, os._exit
    program = sys.modules["__main__"] = types.ModuleType("__main__")
    program.__file__ = sys.argv[0] = "program.py"
    try:
        exec(compile(source, "program.py", "exec"), program.__dict__)
        ending = token
    except SystemExit:
        ending = ""
    except BaseException as error:
        ending = "raised"
        traceback.print_exception(type(error), error, error.__traceback__.tb_next)
    write(report, ending.encode())
    leave(0)

main()
"""
_COMMAND = (
    "python3 -V || exit; PYTHONHASHSEED=0 python3 -u .harness.py >.output 2>&1; "
    f"head -c 100 .ending 2>/dev/null; tail -c {_OUTPUT_KEPT} .output >&2"
)


@dataclass(frozen=True)
class ProgramRun:
    ending: str
    """`finished`, `raised`, `exited early` or `timed out`."""
    output: str
    """The end of what it printed, with the traceback if it raised."""
    python: str | None
    """The version that ran it."""

    @property
    def passed(self) -> bool:
        """Whether it came to its last line."""
        return self.ending == FINISHED

    def __bool__(self) -> bool:
        return self.passed


class Program(Probe):
    NAME: ClassVar[str] = RUN_PYTHON

    source: str
    timeout_s: PositiveFloat

    @property
    def quotes(self) -> Quoted:
        """A suite's scorer may build it from the transcript or the state."""
        return Quoted.STEPS

    def observe(self, context: Context) -> JsonValue:
        token = secrets.token_hex(16)
        files = {"program.py": self.source, ".harness.py": _HARNESS, ".token": token}
        return asdict(_read(context.run(_COMMAND, files, self.timeout_s), token))


def run_python(program: str, timeout_s: float = 10) -> ProgramRun:
    """For a scorer: how a program fares in the sandbox. It is run once, and then remembered."""
    probe = Program(source=program, timeout_s=timeout_s)
    if (lookup := LOOKUP.get()) is None:
        raise RuntimeError(f"only a scorer can use {RUN_PYTHON}, imported from benchlock.observers")
    if (finding := lookup.find(probe)) is None:
        # The lookup has noted it too, since the scorer may catch any exception.
        raise LookupError(f"{RUN_PYTHON} has no finding on record")
    return ProgramRun(**finding)


def _read(result: CommandResult, token: str) -> ProgramRun:
    version, _, said = result.stdout.partition("\n")
    python = version.removeprefix("Python ") if version.startswith("Python ") else None
    if result.timed_out:
        return ProgramRun(TIMED_OUT, "", python)
    if python is None:
        raise CallError("sandbox", "the sandbox has no python3: install it, or set sandbox.image")
    return ProgramRun({token: FINISHED, RAISED: RAISED}.get(said, EXITED), result.stderr, python)
