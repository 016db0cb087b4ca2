"""Test a suite with no model: its oracle, baselines and known wrong answers."""

from benchlock.cli.arguments import Filter, Overrides, job_of, names
from benchlock.core.errors import CheckFailedError
from benchlock.core.escaping import printable
from benchlock.pipeline.check import check_suite


def check(overrides: Overrides = None, only: Filter = None) -> None:
    faults = 0
    for remark in check_suite(job_of(overrides), names(only)):
        faults += remark.is_fault
        print(printable("FAULT: " * remark.is_fault + remark.text), flush=True)
    if faults:
        raise CheckFailedError(f"the suite has {faults} fault(s)")
    print("The suite passes its own test.")
