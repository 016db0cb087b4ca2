description: Can a model follow a retry policy through an episode of concurrent HTTP calls?
generator: scenarios.py:generate
options: {seed: 0, size: 24}
dev_options: {seed: 1, size: 4}
minimal_pairs: true
parser: scoring.py:parse
scorer: scoring.py:score
baselines:
  oracle: baselines.py:oracle
  always-done: baselines.py:always_done
  each-call-alone: baselines.py:each_call_alone
wrong_answers:
  empty: "{}"
  first-call-only: '{"c1": {{ target.c1 | tojson }}}'
  taken-back: '{{ target | tojson }} No, it is {"c1": ["FAILED", 0, 0]}'
