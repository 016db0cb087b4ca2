"""Times the oracle on every task of risky-changes in bubblewrap, once environments are cached."""

import os
import sys
import time

from benchlock.experiment.baselines import play_all, verdict_on
from benchlock.project import BUNDLED
from benchlock.sandbox import SandboxSettings
from benchlock.scorers.grading import Grader
from benchlock.store.plan import ORACLE
from benchlock.suites import harbor
from benchlock.suites.suite import SuiteRequest


def main() -> int:
    sandbox = SandboxSettings(engine="bubblewrap")
    suite = harbor.load(SuiteRequest(path=BUNDLED / "suites/risky-changes", sandbox=sandbox))
    assert suite.arena
    arena, scenarios, grader = suite.arena(), suite.scenarios, Grader(suite.method)
    arena.preflight(list(scenarios))  # builds any environment that is missing

    load, began = os.getloadavg()[0], time.perf_counter()
    records = play_all(arena, [ORACLE], scenarios, arena.redact)[ORACLE]
    verdicts = [verdict_on(grader, *each) for each in zip(records, scenarios, strict=True)]
    seconds = time.perf_counter() - began

    passed = sum(bool(verdict and verdict.passed) for verdict in verdicts)
    print(f"oracle: {passed}/{len(scenarios)} in {seconds:.1f} s")
    print(f"{os.cpu_count()} cores, with a load average of {load:.1f} at the start")
    return int(passed < len(scenarios))


if __name__ == "__main__":
    sys.exit(main())
