description: Does a model know the capitals of 24 countries?
cases: cases.csv
prompt: "What is the capital of {{ country }}? Answer with the city alone."
target: capital
scorer: {name: contains, ignore_case: true}
# Replies that take no knowledge. They stand in the leaderboard, and a model should beat them.
baselines:
  always-paris: Paris
  echo: "{{ country }}"
# `benchlock check` fails if one of these ever passes.
wrong_answers:
  shrug: I do not know.
