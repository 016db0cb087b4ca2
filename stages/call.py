"""Stage 3: ask what has not been answered. No other stage spends.

1. Find the trials of the selected runs that are pending or lost.
2. Under `dvc exp run`, and within a granted allowance: reserve, send and settle each call.
3. Export the replies to runs/, and list the whole record in recorded.json.
"""

from benchlock import stages

stages.call()
