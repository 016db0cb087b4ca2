"""What looks at a trial's finished work, once, and has its finding recorded.

A suite's own scorer may use `run_python`. The rest of this package is not public.
"""

from benchlock.observers.program import ProgramRun, run_python

__all__ = ["ProgramRun", "run_python"]
