"""The six stages, a module each. `run` takes all of them in order, and `rebuild` the last three."""
