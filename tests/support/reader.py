"""Someone who follows a guide from top to bottom.

An `sh` block is typed. A block that names a file in a comment at its top is saved there. Any other
Python is run, and any other YAML must be a quotation from one of the project's files.
"""

import re
from dataclasses import dataclass

from support.workspace import REPOSITORY, Outcome

_BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
_FILE_NAME = re.compile(r"(?:# @package .*\n)?# ([\w./-]+\.\w+)\n")
_LINE = re.compile(r"(?m)^[^\n]*<<'END'\n(?s:.*?)^END$|^.+$")
_ADDRESS = re.compile(r"http://127\.0\.0\.1:(9931|8080)")
_DONE_BY_CI = ("pip install ", "benchlock install ")


@dataclass
class Step:
    command: str
    comment: str
    printed: Outcome
    asked: list
    """The model that each of its requests named."""


class Reader:
    def __init__(self, workspace, page):
        self.workspace, self.steps = workspace, []
        self.blocks = _BLOCK.findall((REPOSITORY / page).read_text())
        # The guides' `--model local` would download a model.
        self.swaps = {r"\blocal\b": "llamacpp"}

    def follow(self):
        for language, text in self.blocks:
            if language == "sh":
                self.type(text)
            elif named := _FILE_NAME.match(text):
                self.workspace.write(named[1], self._readdressed(text))
            elif language == "python":
                self._note("python", "", self.workspace.shell("python", "-c", text), [])
            else:
                files = self.workspace.root.rglob("*.yaml")
                assert any(text in file.read_text() for file in files), text

    def type(self, block):
        for old, new in self.swaps.items():
            block = re.sub(old, new, block)
        for line in _LINE.findall(block.replace("\\\n", "")):
            commands, _, comment = line.partition("    # ")
            for command in commands.strip().split(" && "):
                if not command.startswith(_DONE_BY_CI):
                    self._enter(command, comment)

    def printed(self, start):
        """What the last command that starts so printed, on one line."""
        return [step for step in self.steps if step.command.startswith(start)][-1].printed.words

    def _enter(self, command, comment):
        workspace, before = self.workspace, self.workspace.endpoint.calls
        program, _, rest = command.partition(" ")
        if program == "cd":
            workspace.root = (workspace.root / rest).resolve()
            for file in workspace.root.glob("conf/models/*.yaml"):
                file.write_text(self._readdressed(file.read_text()))
            return
        if program == "benchlock":
            # bash splits and expands the words. The command runs here, which saves its start-up.
            words = workspace.shell("bash", "-c", f"printf '%s\\0' {rest}").out.split("\0")[:-1]
            status = int(comment.removeprefix("exits with ")) if "exits with" in comment else 0
            printed = workspace.run(*words, status=status, typed="p\n" * 50 * (words[0] == "label"))
        else:
            printed = workspace.shell("bash", "-ec", command)
        if command.startswith("git commit"):
            assert workspace.shell("git", "status", "--porcelain").out == ""
        self._note(command, comment, printed, workspace.endpoint.requests[before:])

    def _note(self, command, comment, printed, requests):
        self.steps.append(Step(command, comment, printed, [each.get("model") for each in requests]))

    def _readdressed(self, text):
        return _ADDRESS.sub(self.workspace.endpoint.url.removesuffix("/v1"), text)
