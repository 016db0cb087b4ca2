"""The types that every part shares, and the protocols by which a trial is run and scored."""
