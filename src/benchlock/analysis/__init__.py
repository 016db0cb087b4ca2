"""From verdicts to the numbers that a report may claim: scores, comparisons and the gate."""
