"""A baseline that works in the sandbox: its commands in one turn, and no closing message."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchlock.core.message import Message
from benchlock.core.protocols import Context
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Transcript
from benchlock.solvers.shell_loop import run_command


@dataclass(frozen=True)
class Script:
    commands: Sequence[str]

    def solve(self, scenario: Scenario, context: Context) -> Transcript:
        runs = [run_command(command, context) for command in self.commands]
        return Transcript([Message.assistant(None), *runs] if runs else [])
