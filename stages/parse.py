"""Stage 4: what did each model say?

1. Check every raw reply against its hash.
2. Mark each trial as answered, lost or pending, and add up what each run spent.
3. Read an answer out of each reply with the frozen parser.
"""

from benchlock import stages

stages.parse()
