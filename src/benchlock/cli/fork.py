"""Start a successor experiment, to change what models are sent. Overrides are written in."""

from typer import Argument

from benchlock.cli.arguments import Overrides, planned_job
from benchlock.pipeline.corrections.fork import fork as write_successor


def fork(name: str = Argument(help="The successor's name."), overrides: Overrides = None) -> None:
    job = planned_job(overrides)
    write_successor(job, name, overrides or [])
    print(
        f"conf/experiment/{name}.yaml succeeds {job.written.name}, and is now the current "
        "experiment. It binds from its first planned call, and has no allowance yet.\n"
        f"conf/experiment/{job.written.name}.yaml was copied as it stands. If you edited it or "
        f"its suite for {name}, undo the edit there before you run or publish {job.written.name}."
    )
