import json
import os

import pytest
import yaml
from support.endpoint import completion, prompt_of

TOOL = """#!/bin/sh
case "$1" in
  --version) echo "notes 1.0" ;;
  add) echo "added $2" ;;
  *) echo "usage: notes add TEXT" >&2; exit 2 ;;
esac
"""


class NotesBench:
    """A cli-bench file for a small tool, and an agent whose commands a test can choose."""

    file = "cli-bench.yaml"

    def __init__(self, workspace, tool):
        self.workspace, self.tool = workspace, tool
        self.attempts = {}
        """By task, the commands of its next trials. After those the agent gets it right."""
        workspace.endpoint.script = self._reply
        tasks = [
            {"id": word, "intent": word, "assert": [{"output_contains": f"added {word}"}]}
            for word in ("milk", "eggs")
        ]
        workspace.write(self.file, {"cli": "notes", "concurrency": 1, "tasks": tasks})
        workspace.experiment("notes", self.file)

    def change(self, eggs=None, **keys):
        suite = yaml.safe_load((self.workspace.root / self.file).read_text())
        suite["tasks"][1] |= eggs or {}
        self.workspace.write(self.file, suite | keys)

    def run(self, *flags):
        self.workspace.run("run", self.file, "--models", "mine", "--yes", *flags)

    def _reply(self, request):
        word = prompt_of(request)
        done = sum(each["role"] == "tool" for each in request["messages"])
        if done == 2:
            return "Done, I added it."
        chosen = self.attempts.get(word) if done else ["notes --version"]
        command = chosen.pop(0) if chosen else f"notes add {word}"
        call = {"name": "run_command", "arguments": json.dumps({"command": command})}
        calls = [{"id": f"call{done}", "type": "function", "function": call}]
        return completion(None, "tool_calls", tool_calls=calls, reasoning_content="Let me see.")


@pytest.fixture
def notes(workspace, tmp_path, monkeypatch):
    tool = tmp_path / "bin/notes"
    tool.parent.mkdir()
    tool.write_text(TOOL)
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tool.parent}{os.pathsep}{os.environ['PATH']}")
    return NotesBench(workspace, tool)
