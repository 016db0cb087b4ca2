"""Reading what is recorded: queries, single trials, comparisons and the gate."""
