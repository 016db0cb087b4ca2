"""Stage 6: what can be claimed?

1. Give each run a score with its interval, or say why it has none.
2. Compare the planned runs in pairs, and keep the unplanned ones apart.
3. Write results.json, report.md, DVC's metrics and plot, and the dashboard.
"""

from benchlock import stages

stages.report()
