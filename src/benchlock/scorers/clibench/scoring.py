"""Scoring a cli-bench trial from its transcript, and naming why it failed. It runs nothing."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from benchlock.core.scenario import Scenario
from benchlock.core.task import ToolTask
from benchlock.core.transcript import SANDBOX_FAULT, Ending, Transcript
from benchlock.core.verdict import Verdict
from benchlock.sandbox.commands import Command, commands_in
from benchlock.scorers.clibench.assertions import Json, checks, decidable, unseen_in
from benchlock.scorers.clibench.patterns import times_run
from benchlock.scorers.grading import ending_check

WRONG_COMMAND, WRONG_FLAGS, OTHER = "wrong command", "wrong flags", "other"
_SPINNING_FROM = 3
_NO_SUCH_COMMAND = re.compile(
    r"command not found|is not a \S+ command|invalid choice"
    r"|(unknown|unrecogni[sz]ed|no such|invalid) (sub-?)?command",
    re.IGNORECASE,
)
_BAD_USAGE = re.compile(
    r"(unknown|unrecogni[sz]ed|no such|invalid|illegal|unexpected|missing)( \w+)? "
    r"(option|flag|switch|argument)|requires an? (value|argument)|^usage:|error: argument -",
    re.IGNORECASE | re.MULTILINE,
)
# In a `ran` pattern, a dash that starts a word, outside a character class.
_FLAG_IN_PATTERN = re.compile(r"(?<![\w\[])--?[A-Za-z]")


def score(transcript: Transcript, scenario: Scenario) -> Verdict:
    assert isinstance(scenario.task, ToolTask)
    finished = ending_check(transcript.ending)
    fault = transcript.observed(SANDBOX_FAULT)
    assertions = [] if fault or transcript.ending is Ending.WRECKED else scenario.target
    assertions = decidable(assertions, unseen_in(transcript))
    judged = list(checks(assertions, transcript))
    failed = [each for each, check in zip(assertions, judged, strict=True) if not check.passed]
    passed = finished.passed and not failed
    return Verdict(
        [*judged, finished],
        measures={"turns": len(transcript.turns), "commands": len(commands_in(transcript))},
        cause=None if passed else cause(transcript, scenario.task.program, failed),
    )


def score_naming_idleness(transcript: Transcript, scenario: Scenario) -> Verdict:
    """Version 2 has the same checks, and a cause for a trial that finished with nothing run."""
    assert isinstance(scenario.task, ToolTask)
    verdict = score(transcript, scenario)
    if verdict.passed or commands_in(transcript) or transcript.ending is not Ending.FINISHED:
        return verdict
    return replace(verdict, cause=idle_cause(transcript, scenario.task.program))


def cause(transcript: Transcript, program: str, failed: Sequence[Json]) -> str:
    """The first cause in docs/reference/tasks.md that applies, given the `failed` assertions."""
    ran = commands_in(transcript)
    repeats = groupby(done.command.split() for done in ran)
    if any(len(list(same)) >= _SPINNING_FROM for _, same in repeats):
        return "spinning on one command"
    if transcript.ending is Ending.OUT_OF_TURNS:
        return "out of turns"
    if transcript.ending is not Ending.FINISHED or not ran:
        return OTHER
    return _by_complaint(ran, program) or _by_assertion(ran, program, failed)


def idle_cause(transcript: Transcript, program: str) -> str:
    """A command is the tool's name with more behind it, where a line or a piece of code starts."""
    written = re.compile(rf"(^[ \t$>]*|[`\"]){re.escape(program)}[ \t]+[\w-]", re.MULTILINE)
    is_written = any(written.search(turn.reply.text or "") for turn in transcript.turns)
    return "command written but not run" if is_written else "no command"


def _by_complaint(ran: Sequence[Command], program: str) -> str | None:
    """The last complaint of the shell or the tool that no later command put right."""
    worked: set[str] = set()
    for done in reversed(ran):
        used, stderr = _subcommands(done.command, program), done.result.stderr
        if _NO_SUCH_COMMAND.search(stderr) and "error: argument -" not in stderr:
            if not worked:
                return WRONG_COMMAND
        elif _BAD_USAGE.search(stderr):
            if used - worked:
                return WRONG_FLAGS
        elif done.result.exit_code == 0:
            worked |= used
    return None


def _by_assertion(ran: Sequence[Command], program: str, failed: Sequence[Json]) -> str:
    commands = [done.command for done in ran]
    if not any(_subcommands(command, program) for command in commands):
        return WRONG_COMMAND
    for assertion in failed:
        if pattern := assertion.get("ran") or assertion.get("not_ran"):
            # The words that lead a pattern name the command, and its flags come after them.
            plain = re.sub(r"\\[bs][+*]?|^\^", " ", pattern)
            words = re.findall(r"\w[\w-]*", re.split(r"[^\w -]|(?<!\w)-", plain)[0])
            right_command = times_run(r"\s+".join(words), commands)
            flagged = _FLAG_IN_PATTERN.search(plain)
            return WRONG_FLAGS if right_command and flagged else WRONG_COMMAND
    return OTHER


def _subcommands(command: str, program: str) -> set[str]:
    """The word after each use of the program, or an empty one where a flag or nothing follows."""
    return set(re.findall(rf"(?<![\w.-]){re.escape(program)}(?![\w.-])[ \t]*(\w[\w-]*)?", command))
