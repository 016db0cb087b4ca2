"""Stage 1: what would be asked today, and how would it be scored?

1. Restore from the ledger whatever a crash or a checkout removed from data/.
2. Load the suite, and render its scenarios.
3. Propose two plans: the experiment's file as written, and the same under any overrides.
4. Remove the later stages' outputs that are outdated or, if none is, print the leaderboard.
"""

from benchlock import stages

stages.generate()
