"""The types that every other package speaks."""
