"""Stage 5: was it right?

1. Judge each answer with the frozen scorer, check by check.
2. Beside that verdict, keep those of the diagnostics and of the plan's earlier versions.
"""

from benchlock import stages

stages.score()
