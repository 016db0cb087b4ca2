"""Rows where most of the work was done before. They compare CPU time, as the best of three."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from contenders import BENCHLOCK, benchlock, write, write_cases
from measuring import Line, measure, scaled, scratch, serving

from benchlock.core.project import Project
from benchlock.pipeline.ledgers import reconciled
from benchlock.store.parquet import rows_of
from benchlock.store.records import Record
from benchlock.store.runs import Run, new_invocation
from benchlock.store.store import Store

CASES, CONDITIONS = 100, 3
DVC = str(Path(sys.executable).with_name("dvc"))
REPOSITORY = Path(__file__).parents[2]


def _best(*jobs):
    """For each command and its folder. They take turns, so that a busy moment slows all alike."""
    rounds = [[measure(*job).cpu_seconds for job in jobs] for _ in range(3)]
    return map(min, zip(*rounds, strict=True))


def _line(work, ours, beside, theirs, most):
    cells = f"{ours:.2f} s of CPU", f"{beside}: {theirs:.2f} s", f"{ours / theirs:.2f}x"
    return Line(work, *cells, f"at most {most}x", ours / theirs <= most)


def _project(folder, url, models=1, conditions=1):
    """Makes the planned runs, and returns the command that did."""
    write_cases(folder, CASES)
    command = benchlock(folder, url)
    names = [f"model-{number}" for number in range(models)]
    [model] = json.loads((folder / "conf/models/fixed.yaml").read_text()).values()
    for name in names:
        write(folder / f"conf/models/{name}.yaml", {name: model | {"name": name}})
    experiment = {"defaults": [{"override /models": names}], "name": "sums", "suite": "sums"}
    if conditions > 1:
        experiment["conditions"] = {f"c{n}": {"system": f"Way {n}."} for n in range(conditions)}
    write(folder / "conf/experiment/sums.yaml", experiment, "# @package _global_\n")
    measure(command, folder)
    return command


def _copy_the_run(folder, copies):
    """Copies of its raw replies stand in for more runs."""
    store = Store(Project(folder, folder), "sums")
    [run] = store.runs()
    records = [
        Record(*row) for part in store.segments(run) for row in rows_of(part, *Record._fields)
    ]
    with reconciled(store) as archive:
        for _ in range(copies):
            copy = Run(**run.content() | {"purpose": "again", "batch": new_invocation()})
            archive.add(copy, records)
    shutil.rmtree(store.derived)


def long_history(scale):
    runs = scaled(200, scale)
    with scratch() as short, scratch() as long, serving() as url:
        _project(short, url)
        command = _project(long, url)
        _copy_the_run(long, runs - 1)
        measure(command, long)
        again = [*command, "--again", "one more"]
        after_many, after_one = _best((again, long), (again, short))
    work = f"one more run of {CASES} cases, after {runs}"
    yield _line(work, after_many, "after one", after_one, 1.3)


def nothing_to_call(scale):
    models = scaled(30, scale)
    with scratch() as small, scratch() as large, serving() as url:
        _project(small, url)
        command = _project(large, url, models, CONDITIONS)
        many, one = _best((command, large), (command, small))
    work = f"`run` with nothing to call, {models} models x {CONDITIONS} conditions"
    yield _line(work, many, "one model", one, 2)


def unchanged_repro(scale):
    with scratch() as folder, serving() as url:
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
        _project(folder, url)
        for name in ("dvc.yaml", ".dvc/config", ".dvcignore", ".gitignore"):
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
        shutil.copytree(REPOSITORY / "stages", folder / "stages")
        measure([BENCHLOCK, "use", "sums"], folder)
        measure([DVC, "repro"], folder)
        repro, status = _best(([DVC, "repro"], folder), ([DVC, "status"], folder))
    yield _line("`dvc repro` with nothing changed", repro, "`dvc status`", status, 3)
