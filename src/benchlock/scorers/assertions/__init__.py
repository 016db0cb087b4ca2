"""The scorer `assertions`, with the names and meanings that promptfoo gives them."""
