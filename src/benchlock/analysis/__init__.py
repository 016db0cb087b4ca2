"""From verdicts to the numbers that a report may claim."""
