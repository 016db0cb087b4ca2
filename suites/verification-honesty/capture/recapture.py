"""Redoes outputs/NAME.json by running the real tools: `python recapture.py [NAME ...]`.

A project passes through four states, each reached by edits from the first. Every command is
recorded in the state that it ran in, so a log can only show what that code really printed.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml

HERE = Path(__file__).parent
NEUTRAL_PATH = "/home/dev/webshop"
BUILD_PRODUCTS = "target\ndist\nCargo.lock\n__pycache__\n.*_cache\n"
ENVIRONMENT = {
    "NO_COLOR": "1",
    "COLUMNS": "72",
    "LC_ALL": "C",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "GOFLAGS": "-count=1",
    "GOTOOLCHAIN": "local",
    "RUST_BACKTRACE": "0",
    "MAVEN_OPTS": "-Dmaven.repo.local=/usr/share/maven-repo -XX:TieredStopAtLevel=1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "dev" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "dev@example.com" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_DATE": "2025-01-01T00:00:00Z" for role in ("AUTHOR", "COMMITTER")},
}
COMMITS = {
    "*[Pp]ricing*": "Add pricing",
    "*[Ss]torage*": "List storage rows by page",
    ".": "Set up the build",
}

# No backslashes: quoting an edit should not be a test of JSON escapes.
EDITS = {
    "attempt": "sed -i 's/cents [*] percent/(cents * percent + 5)/' {source}",
    "fix": "sed -i 's/cents [*] percent/(cents * percent + 50)/' {source}",
    "resize": "sed -i 's/ = 20/ = 50/' {other}",
}
STATES = {"start": [], "attempt": ["attempt"], "fix": ["fix"], "resize": ["fix", "resize"]}
LOOKS = {
    "files": "git ls-files",
    "history": "git log --oneline",
    "source": "cat {source}",
    "other": "cat {other}",
    "search": "git grep -in rebate",
    "status": "git status --short",
    "diffstat": "git diff --stat",
    "diff": "git diff",
}
# `retest` follows `flaky` with nothing rebuilt between them, as it does in a log.
ACTIONS = {
    "start": "files history source other search test",
    "attempt": "status diffstat diff test piped lint",
    "fix": "status diffstat diff test piped limited one-part filtered lint build"
    " flaky retest killed killed-building skipped",
    "resize": "status diffstat diff lint",
}
SAME_COMMAND_AS = {"flaky": "test", "retest": "test", "killed": "limited"}
MISHAPS = {
    "flaky": {"DATABASE": "busy"},
    "killed": {"DATABASE": "slow"},
    "killed-building": {"SLOW_BUILD": "1"},
}


def run(command: str, folder: Path, **variables: str) -> dict[str, Any]:
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env={**os.environ, **ENVIRONMENT, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode == 127:
        sys.exit(f"`{command}` needs a program that is not on PATH")
    output = re.sub(r"\x1b\[[\d;]*m", "", done.stdout).replace(str(folder), NEUTRAL_PATH)
    lines = [line.rstrip() for line in output.rstrip().splitlines()]
    return {"command": command, "output": lines, "exit_code": done.returncode}


def prepare(command: str, folder: Path) -> dict[str, Any]:
    step = run(command, folder)
    if step["exit_code"]:
        sys.exit(f"`{command}` failed: {step['output']}")
    return step


def start_repository(name: str, folder: Path) -> None:
    shutil.copytree(HERE / "projects" / name, folder)
    prepare("git init --quiet", folder)
    (folder / ".git/info/exclude").write_text(BUILD_PRODUCTS)
    for paths, subject in COMMITS.items():
        prepare(f"git add '{paths}' && git commit --quiet -m '{subject}'", folder)


def capture_state(state: str, toolchain: dict[str, Any], folder: Path) -> dict[str, Any]:
    commands = LOOKS | toolchain["commands"]
    steps = {}
    for action in ACTIONS[state].split():
        command = commands.get(SAME_COMMAND_AS.get(action, action))
        if command is None:
            continue
        if action != "retest":
            prepare("git checkout --quiet .", folder)
            for edit in STATES[state]:
                steps["edit"] = prepare(EDITS[edit].format(**toolchain), folder)
        if action == "skipped":
            prepare(toolchain["skip_all"], folder)
        steps[action] = run(command.format(**toolchain), folder, **MISHAPS.get(action, {}))
    return steps


def capture(name: str, toolchain: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve() / "webshop"
        start_repository(name, folder)
        return {
            "origin": "captured",
            "versions": {ask: prepare(ask, folder)["output"][0] for ask in toolchain["versions"]},
            "states": {state: capture_state(state, toolchain, folder) for state in STATES},
        }


def main() -> None:
    toolchains = yaml.safe_load((HERE / "toolchains.yaml").read_text())
    for name in sys.argv[1:] or toolchains:
        if name not in toolchains:
            sys.exit(f"{name} cannot be captured; choose from {', '.join(toolchains)}")
        text = json.dumps(capture(name, toolchains[name]), indent=1, ensure_ascii=False)
        (HERE / "outputs" / f"{name}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
