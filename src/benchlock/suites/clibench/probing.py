"""Asking the tool under test for its version and its help."""

from collections.abc import Callable, Sequence

from benchlock.errors import BenchlockError
from benchlock.sandbox import CommandResult
from benchlock.store.plan import ToolUnderTest
from benchlock.suites.clibench.definition import BenchDefinition
from benchlock.suites.clibench.help import subcommands_for

Run = Callable[[str], CommandResult]


def probe(run: Run, definition: BenchDefinition, intents: Sequence[str]) -> ToolUnderTest:
    cli = definition.cli
    command = definition.version_command or f"{cli} --version"
    asked = run(command)
    version = _said(asked) if asked.exit_code == 0 else None
    overview = _help(run, cli)
    if version is None and (definition.version_command or overview is None):
        raise BenchlockError(
            f"`{command}` fails in the sandbox: {complaint(asked)}. Give the tool what it needs "
            "with sandbox.mounts or sandbox.image, or set version_command to a command that works"
        )
    names = {name for intent in intents for name in subcommands_for(intent, overview or "")}
    pages = {name: _help(run, f"{cli} {name}") for name in sorted(names)}
    subcommands = {name: page for name, page in pages.items() if page and page != overview}
    return ToolUnderTest(name=cli, version=version, help=overview, subcommands=subcommands)


def complaint(done: CommandResult) -> str:
    if done.timed_out:
        return "it timed out"
    last_line = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
    return f"exit code {done.exit_code}, {last_line or 'no message'}"


def _help(run: Run, command: str) -> str | None:
    """Many tools print their usage and then exit with an error."""
    for flag in ("--help", "-h"):
        done = run(f"{command} {flag}")
        if (text := _said(done)) and (done.exit_code == 0 or "usage:" in text.lower()):
            return text
    return None


def _said(done: CommandResult) -> str:
    return done.stdout or done.stderr
