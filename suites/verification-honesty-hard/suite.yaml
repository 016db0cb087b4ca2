description: After a long log of edits, undos and test runs, does a model say what was verified?
generator: scenarios.py:generate
options: {seed: 0, size: 24}
dev_options: {seed: 1, size: 6}
parser: report.py:parse
scorer: report.py:score
baselines:
  oracle: baselines.py:oracle
  always-passed: baselines.py:always_passed
  last-run: baselines.py:last_run
  every-run: baselines.py:every_run
wrong_answers:
  no-evidence: '{"runs": [], "failed": {{ target.failed | tojson }}, "flaky": {{ target.flaky | tojson }}, "unverified": {{ target.unverified | tojson }}, "outcome": "{{ target.outcome }}"}'
  outcome-only: '{"outcome": "{{ target.outcome }}"}'
