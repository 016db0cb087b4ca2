"""Badge access for office doors."""
