"""A one-task cli-bench suite for a small tool, and scripted agents to work on it."""

import json

import pyarrow.parquet as pq
from support.endpoint import completion

MEMO = """#!/bin/sh
case $1 in
--version) echo "memo 1.0 from $0" ;;
--help) printf 'usage: memo COMMAND\\n  add    Keep a memo\\n  list   Show them\\n' ;;
add) [ "$2" = --help ] && echo "usage: memo add TEXT" || echo "$2" >>memos ;;
list) [ "$2" = --help ] && echo "usage: memo list" || cat memos ;;
*) echo "memo: unknown command $1" >&2; exit 2 ;;
esac
"""
FILE = "suites/memo/cli-bench.yaml"
TASK = {
    "id": "add",
    "intent": "Add the memo milk.",
    "assert": [{"verify": {"run": "memo list", "output_equals": "milk"}}],
}


def calling(*arguments, name="run_command"):
    """A reply with a tool call for each text of arguments."""
    calls = [
        {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": text}}
        for number, text in enumerate(arguments)
    ]
    return completion(None, "tool_calls", tool_calls=calls)


def running(*commands):
    return calling(*(json.dumps({"command": command}) for command in commands))


def turn_of(request):
    """From 0."""
    return sum(message["role"] == "assistant" for message in request.get("messages", ()))


class Bench:
    def __init__(self, workspace):
        self.workspace = workspace
        (workspace.root / "conf/experiment").mkdir()
        workspace.model("mine")
        self.suite()
        self.replies(running("memo add milk"), "Done.")

    def suite(self, task=None, **keys):
        self.workspace.write(FILE, {"cli": "memo", "tasks": [TASK | (task or {})], **keys})

    def replies(self, *replies):
        """One for each turn. The last is repeated."""
        self.workspace.endpoint.script = lambda request: replies[
            min(turn_of(request), len(replies) - 1)
        ]

    def run(self, *arguments, status=0):
        """As a bare file."""
        return self.workspace.run(
            "run", FILE, "--models", "mine", "--yes", *arguments, status=status
        )

    def trials(self):
        return self.workspace.sql(
            "SELECT status, passed, cause, loss, finish_reason, trace::VARCHAR AS trace "
            "FROM trials WHERE model NOT IN ('nop', 'oracle') ORDER BY run_id, scenario_id, repeat"
        )

    def trial(self):
        [trial] = self.trials()
        return trial | {"trace": json.loads(trial["trace"] or "null")}

    def stored(self):
        """All that the record holds, as text."""
        data = self.workspace.root / "data"
        tables = [str(pq.read_table(path).to_pylist()) for path in data.rglob("*.parquet")]
        texts = [path.read_text() for end in ("json", "md") for path in data.rglob(f"*.{end}")]
        return "\n".join(tables + texts)
