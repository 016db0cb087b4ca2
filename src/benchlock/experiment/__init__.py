"""One invocation's view of an experiment: what it asks for, which runs that means, and its cap."""
