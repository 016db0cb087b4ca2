"""The six stages (generate, freeze, call, parse, score, report), and what they share."""
