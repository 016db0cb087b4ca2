"""A user's project in a temporary folder, driven through the command line."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import yaml
from support.endpoint import prompt_of

from benchlock.cli import main

REPOSITORY = Path(__file__).parents[2]
SHARED = REPOSITORY.parent / "shared"
# It hides two packages that only the tests install. pandera would import both, at every start.
PLAIN_INSTALL = Path(__file__).with_name("plain_install")
_GIT_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "test"), ("EMAIL", "test@example.com"))
}


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def words(self):
        """Standard output on one line, since a report is folded at 80 columns."""
        return " ".join(self.out.split())


def double(request):
    """The right reply to a question of `Workspace.doubling`."""
    return str(2 * number_in(request))


def number_in(request):
    return int(prompt_of(request).removeprefix("Double "))


class Workspace:
    def __init__(self, root, endpoint):
        self.root = root
        self.endpoint = endpoint
        self.write("conf/config.yaml", (REPOSITORY / "conf/config.yaml").read_text())
        # Scripted replies are short, and so their worst cases stay small.
        self.edit("conf/config.yaml", "max_tokens: 16000", "max_tokens: 512")

    def write(self, name, content):
        """Anything but text is written as YAML."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            content if isinstance(content, str) else yaml.dump(content, sort_keys=False)
        )
        return path

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def model(self, name, /, **keys):
        usual = {"provider": "openai", "name": name, "base_url": self.endpoint.url}
        usual["price"] = {"input": 1.0, "output": 4.0}
        self.write(f"conf/models/{name}.yaml", {name: usual | keys})

    def experiment(self, name, suite, models=("mine",), **keys):
        """Writes it, with any missing model's file, and makes it current."""
        for model in models:
            if not (self.root / f"conf/models/{model}.yaml").exists():
                self.model(model)
        body = {"defaults": [{"override /models": list(models)}], "name": name, "suite": suite}
        keys["execution"] = {"backoff_s": 0, **keys.get("execution", {})}
        text = yaml.dump(body | keys, sort_keys=False)
        self.write(f"conf/experiment/{name}.yaml", "# @package _global_\n" + text)
        self.run("use", name)

    def doubling(self, size=5, **keys):
        """The experiment `sums`: scenario N asks to double N. The endpoint answers rightly."""
        rows = "".join(f"{number},{2 * number}\n" for number in range(1, size + 1))
        self.write("suites/sums/cases.csv", "number,answer\n" + rows)
        suite = {"cases": "cases.csv", "prompt": "Double {{ number }}", "target": "answer"}
        self.write("suites/sums/suite.yaml", suite | {"scorer": "exact"})
        self.endpoint.script = double
        self.experiment("sums", "sums", **keys)

    def run(self, *arguments, status=0, typed=""):
        """`benchlock ARGUMENTS`, in this process. `status=None` accepts any."""
        out, err, code = io.StringIO(), io.StringIO(), 0
        with (
            chdir(self.root),
            redirect_stdout(out),
            redirect_stderr(err),
            patch("sys.stdin", io.StringIO(typed)),
        ):
            try:
                main([str(each) for each in arguments])
            except SystemExit as leaving:
                code = leaving.code or 0
        return _expect(Outcome(code, out.getvalue(), err.getvalue()), status)

    def spawn(self, *arguments, program="benchlock", **options):
        """A process of its own, in an environment that is not activated."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        options["env"] = {**os.environ, **_GIT_IDENTITY, **options.get("env", {})}
        if program in ("benchlock", "dvc", "bash"):
            paths = filter(None, [options["env"].get("PYTHONPATH"), str(PLAIN_INSTALL)])
            options["env"]["PYTHONPATH"] = os.pathsep.join(paths)
        path = Path(sys.executable).with_name(program)
        command = [path if path.exists() else program, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.root, stdin=subprocess.DEVNULL, **options)

    def shell(self, program, *arguments, status=0, **options):
        process = self.spawn(*arguments, program=program, **options)
        out, err = process.communicate(timeout=600)
        return _expect(Outcome(process.returncode, out, err), status)

    def under_dvc(self):
        """Adds the repository's own pipeline, and commits everything."""
        for name in ("dvc.yaml", ".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore"):
            self.write(name, (REPOSITORY / name).read_text())
        shutil.copytree(REPOSITORY / "stages", self.root / "stages")
        self.shell("git", "init", "--quiet")
        self.commit()

    def commit(self):
        self.shell("git", "add", "--all")
        self.shell("git", "commit", "--quiet", "--allow-empty", "--message", "Save")

    def sql(self, query):
        return json.loads(self.run("sql", query, "--format", "json").out)

    def results(self, experiment="sums"):
        return json.loads((self.root / "data" / experiment / "results.json").read_text())

    def standing(self, model="mine", kind="planned", experiment="sums"):
        """The one such run's entry in results.json."""
        [run] = [run for run in self.results(experiment)[kind] if run["model"] == model]
        return run


def _expect(outcome, status):
    assert status in (None, outcome.status), f"exit status {outcome.status}:\n{outcome.text}"
    return outcome
