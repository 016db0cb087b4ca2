"""Plant records for a botanic garden."""
