"""The ten assertions and the causes, on traces written out here."""

import json

import pytest

from benchlock.core.scenario import Scenario
from benchlock.core.task import ToolTask
from benchlock.scorers.clibench.scoring import score
from benchlock.store.traces import decode_trace

OK = {"stdout": "", "stderr": "", "exit_code": 0, "timed_out": False}
OBSERVED = {
    "exists": {"here": True, "gone": False},
    "files": {"here": "x=1\n", "gone": None},
    "verify": {
        "ok": OK | {"stdout": "a b\n"},
        "none": OK | {"stdout": "0\n", "exit_code": 1},
        "slow": OK | {"stdout": "a", "exit_code": None, "timed_out": True},
    },
}


def ran(command, **result):
    return {"command": command, **OK, **result}


def verdict(assertions, *commands, ending="finished"):
    trace = {"turns": [{"commands": list(commands)}], "ending": ending, "observed": OBSERVED}
    scenario = Scenario(id="a", prompt="a", target=assertions, task=ToolTask(program="memo"))
    return score(decode_trace(json.dumps(trace)), scenario)


COMMANDS = [
    ran("memo get 1\n# memo purge\nmemo get \\\n  --all", stdout="early"),
    ran("memo get 3", stdout=" 42\n", stderr="denied", exit_code=3),
]


@pytest.mark.parametrize(
    ("kind", "holds", "fails", "actual"),
    [
        ("exit_code", 3, 0, "exit code 3"),
        ("output_contains", "4", "early", "' 42\\n'"),
        ("output_equals", "42 ", "4", "' 42\\n'"),
        ("error_contains", "denied", "Denied", "'denied'"),
        ("file_exists", "here", "gone", "it does not exist"),
        ("file_contains", {"path": "here", "text": "x=1"}, {"path": "gone", "text": ""}, "no such"),
        ("ran", "^memo (?<verb>get) --all$", "purge", "--all\nmemo get 3"),
        ("not_ran", "memo purge", "get 3", "memo get 3"),
        ("run_count", {"pattern": "get.*", "min": 3}, {"pattern": "get", "max": 2}, "3 matched"),
        ("verify", {"run": "ok"}, {"run": "none"}, "exit code 1"),
        (
            "verify",
            {"run": "none", "output_equals": "0"},
            {"run": "slow", "output_contains": "a"},
            "timed out",
        ),
    ],
)
def test_each_assertion_holds_fails_and_says_what_it_found(kind, holds, fails, actual):
    good, bad, _ = verdict([{kind: holds}, {kind: fails}], *COMMANDS).checks
    assert (good.name, good.passed, bad.name, bad.passed) == (kind, True, f"{kind} 2", False)
    assert actual in bad.actual


def test_run_count_gives_its_range():
    check = verdict([{"run_count": {"pattern": "get", "min": 1, "max": 2}}], *COMMANDS).checks[0]
    assert check.expected == "1 to 2 commands matching /get/"


@pytest.mark.parametrize("assertion", [{"exit_code": 0}, {"output_equals": ""}])
def test_with_no_command_there_is_no_output_to_match(assertion):
    broken = {"command": None, "arguments": "[1]", "error": "bad"}
    assert verdict([assertion], broken).checks[0].actual == "no command was run"
    assert not verdict([assertion], broken).passed


@pytest.mark.parametrize(
    "ending", ["out_of_turns", "cut_off", "refusal", "malformed", "out_of_context", "wrecked"]
)
def test_right_work_fails_unless_the_agent_finished(ending):
    result = verdict([{"file_exists": "here"}], ran("memo"), ending=ending)
    assert not result.passed
    assert result.cause == ("out of turns" if ending == "out_of_turns" else "other")


BAD_FLAG = ran("memo add --x", stderr="error: unknown option `x'", exit_code=2)
BAD_COMMAND = ran("memo put", stderr="usage: memo\nerror: invalid choice: 'put'", exit_code=2)
NO_FILE = {"file_exists": "gone"}


@pytest.mark.parametrize(
    ("assertion", "commands", "cause"),
    [
        (NO_FILE, [BAD_FLAG] * 3, "spinning on one command"),
        (NO_FILE, [BAD_FLAG, ran("memo list")], "wrong flags"),
        (NO_FILE, [BAD_FLAG, ran("memo add x")], "other"),
        (NO_FILE, [BAD_COMMAND], "wrong command"),
        (NO_FILE, [BAD_COMMAND, ran("memo add x")], "other"),
        (NO_FILE, [ran("touch memos")], "wrong command"),
        (NO_FILE, [], "other"),
        ({"ran": "memo add.*--force"}, [ran("memo add x")], "wrong flags"),
        ({"ran": r"memo\s+add\s-f"}, [ran("memo add x")], "wrong flags"),
        ({"ran": r"\bmemo\s+add\s-f"}, [ran("memo list")], "wrong command"),
        ({"ran": "memo add.*--force"}, [ran("memo list")], "wrong command"),
        ({"ran": "memo add-all"}, [ran("memo add x")], "wrong command"),
        ({"not_ran": "--force"}, [ran("memo add --force")], "wrong flags"),
        ({"not_ran": "memo purge"}, [ran("memo purge")], "wrong command"),
    ],
)
def test_causes(assertion, commands, cause):
    assert verdict([assertion], *commands).cause == cause
