"""A suite and an experiment that are made from the cases in a log."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import yaml

from benchlock.config.schema import NAME
from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown, write_file
from benchlock.core.project import Project
from benchlock.pipeline.freeze import vet
from benchlock.pipeline.generate import generate
from benchlock.pipeline.job import Job
from benchlock.suites.cases.links import is_link
from benchlock.suites.loading import SUITE_FILE

_CASES = "cases.jsonl"
_TEMPLATES = ("system", "prompt")


@dataclass(frozen=True)
class Case:
    messages: Sequence[tuple[str, str]]
    """Each role and text that was sent before the first reply."""
    target: Sequence[str]

    def said_by(self, role: str) -> list[str]:
        return [text for its_role, text in self.messages if its_role == role]

    @property
    def system(self) -> str | None:
        return "\n\n".join(self.said_by("system")) or None

    @property
    def prompt(self) -> str:
        return "".join(self.said_by("user")[-1:])


@dataclass(frozen=True)
class NewSuite:
    cases: Mapping[str, Case]
    scorer: str
    """As YAML."""

    def add_to(self, project: Project, name: str, overrides: Sequence[str] = ()) -> None:
        """A suite that fails its own test is taken out again."""
        folder, experiment = project.root / "suites" / name, project.experiment_file(name)
        if not (project.conf / "config.yaml").exists():
            raise BenchlockError("there is no project here: start one with `benchlock init DIR`")
        if not NAME.fullmatch(name):
            raise BenchlockError("experiment: use letters, digits, dots, dashes and underscores")
        if folder.exists():
            raise BenchlockError(
                f"{shown(folder)} is in the way: name its experiment, or a new one, with "
                "experiment=NAME"
            )
        try:
            for file, text in self._files().items():
                write_file(folder / file, text.encode(errors="replace"))
            keys = yaml.safe_dump({"name": name, "suite": name})
            text = f"# @package _global_\ndefaults:\n  - override /models: []\n{keys}"
            write_file(experiment, text)
            # As a mere override, it would score the first import by other rules than the plan's.
            if limits := [each for each in overrides if each.lstrip("+").startswith("max_lost=")]:
                limit = Job.from_arguments([f"experiment={name}", *limits], project).config.max_lost
                write_file(experiment, text + yaml.safe_dump({"max_lost": limit}))
            vet(generate(Job.from_arguments([f"experiment={name}"], project)).written)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            experiment.unlink(missing_ok=True)
            raise
        note(f"Made {shown(folder)} and {shown(experiment)}. To work on it: benchlock use {name}")

    def _files(self) -> dict[str, str]:
        columns = self._columns()
        rows = (
            {"id": name, **{column: cells[place] for column, cells in columns.items()}}
            for place, name in enumerate(self.cases)
        )
        keys = {name: f"{{{{ {name} }}}}" if name in _TEMPLATES else name for name in columns}
        # A log's text is no link, however it starts.
        has_links = any(is_link(cell) for cells in columns.values() for cell in cells)
        unlinked = {"file_links": False} if has_links else {}
        definition = yaml.safe_dump({"cases": _CASES, **keys, **unlinked}, sort_keys=False)
        return {
            _CASES: "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows),
            SUITE_FILE: f"{definition}scorer: {self.scorer}\n",
        }

    def _columns(self) -> dict[str, Sequence[object]]:
        """Each is named after the key of suite.yaml that reads it."""
        cases, columns = self.cases.values(), dict[str, Sequence[object]]()
        is_plain = all(len(case.messages) == 1 + len(case.said_by("system")) for case in cases)
        if is_plain and len({case.system is None for case in cases}) == 1:
            if any(case.system for case in cases):
                columns["system"] = [case.system for case in cases]
            columns["prompt"] = [case.prompt for case in cases]
        else:
            columns["messages"] = [
                [{"role": role, "content": text} for role, text in case.messages] for case in cases
            ]
        if all(case.target for case in cases):
            columns["target"] = [case.target for case in cases]
        return columns
