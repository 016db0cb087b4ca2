"""Telling `dvc exp run`, which may spend, from `dvc repro`, which never does."""

import json
import os
from pathlib import Path

# DVC keeps a file on each experiment under way. Those of `--temp` lie a folder deeper.
_FILES = ("run/*/*.run", "standalone/run/*/*.run")
_RUNNING = 2


def in_dvc_experiment() -> bool:
    """Anyone can set DVC's variables, so DVC's own record of the experiment must agree."""
    folder = Path(os.environ.get("DVC_ROOT", "."), ".dvc/tmp/exps")
    return any(_is_this_one(path) for pattern in _FILES for path in folder.glob(pattern))


def _is_this_one(path: Path) -> bool:
    try:
        record = json.loads(path.read_bytes())
        # A killed experiment leaves its record behind. One in the workspace also leaves its pid.
        if path.stem == "workspace":
            os.kill(json.loads(path.with_suffix(".json").read_bytes())["pid"], 0)
        return (
            record["status"] == _RUNNING
            and record["name"] == os.environ["DVC_EXP_NAME"]
            and record["baseline_rev"] == os.environ["DVC_EXP_BASELINE_REV"]
            and Path.cwd().is_relative_to(Path(record["root_dir"]).resolve())
        )
    except (OSError, ValueError, KeyError):
        return False
