"""The six stages (generate, freeze, call, parse, score, report), and the work built on them."""
