"""What the bundled agents' files make of their results, and of a model that does not match."""

import json

import pytest

from benchlock.config.agents import bundled_agents
from benchlock.core.launch import RelayedCall, Result
from benchlock.core.message import Message, ToolCall
from benchlock.pipeline.vetting.agents import _way_to_match
from benchlock.sandbox.commands import command_result
from benchlock.solvers.outside_agent import _unseen, events_of

AGENTS = {agent.name: agent for agent in bundled_agents()}
CLAUDE, GEMINI = "claude-code", "gemini-cli"


def wrapped(text):
    return f"<untrusted_context>\nOutput: {text}\nProcess Group PGID: 5\n</untrusted_context>"


@pytest.mark.parametrize(
    ("name", "command", "told", "is_error", "output", "exit_code"),
    [
        (CLAUDE, "ls", "a\nb", False, "a\nb", 0),
        (CLAUDE, "ls", "a\n\n<system-reminder>\nNote\n</system-reminder>", False, "a", 0),
        (CLAUDE, "ls x", "Exit code 2\nno x", True, "no x", 2),
        (CLAUDE, "echo Exit code 2", "Exit code 2", False, "Exit code 2", 0),
        (CLAUDE, "ls", "Blocked", True, "Blocked", None),
        (
            CLAUDE,
            "ls",
            "Command running in background",
            False,
            "Command running in background",
            None,
        ),
        (CLAUDE, "ls | grep 'a|b' 2>&1", "(Bash completed with no output)", False, "", None),
        (CLAUDE, "grep a x", "Exit code 2\nno x", True, "no x", 2),
        (CLAUDE, "grep a x | wc -l", "3", False, "3", 0),
        (GEMINI, "ls", wrapped("a\nb"), None, "a\nb", 0),
        (GEMINI, "ls x", wrapped("(empty)\nExit Code: 2"), None, "", 2),
        (GEMINI, "ls", wrapped("a\nSignal: 9"), None, "a", None),
        (GEMINI, "ls", "Command was cancelled", None, "Command was cancelled", None),
    ],
)
def test_a_shells_result(name, command, told, is_error, output, exit_code):
    shell = AGENTS[name].shell
    call = ToolCall(id="c", name=shell.tool, arguments=json.dumps({"command": command}))
    asking = RelayedCall(True, [], "", Message("assistant", (call,)))
    events = events_of([asking, RelayedCall(True, [Result("c", told, is_error)], "", None)], shell)
    result = command_result(events[-1])
    assert (result.stdout, result.exit_code) == (output, exit_code)
    assert ("exit_code" in _unseen(events, shell)) == ("grep" in command and exit_code is None)


@pytest.mark.parametrize(
    ("name", "provider", "advice"),
    [
        ("opencode", "openai-responses", "delete conf/agents/opencode.yaml and type `benchlock"),
        ("mine", "openai-responses", "speaks openai-responses (codex, mini-swe-agent, opencode)"),
        ("mine", "transformers", "choose a model whose `provider` is openai"),
    ],
)
def test_an_agent_of_chat_completions_alone_is_led_to_what_works(name, provider, advice):
    agent = AGENTS["opencode"].model_copy(update={"name": name, "api": "openai"})
    assert advice in _way_to_match(agent, provider)
