"""Running trials: one runner for single questions and agents, on threads or on a cluster."""
