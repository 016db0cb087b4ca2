"""Stage 2: may it be asked?

1. Until the plan binds: prove that the oracle passes everything, then write plan.json.
2. Once it binds: compare the proposal with it, and stop with whatever has drifted.
"""

from benchlock import stages

stages.freeze()
