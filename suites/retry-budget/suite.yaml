description: Given an explicit retry policy, does a model tell an API client the right next step?
generator: scenarios.py:generate
options: {seed: 0, size: 24}
dev_options: {seed: 1, size: 4}
minimal_pairs: true
parser: contract.py:parse
scorer: contract.py:score
schema:
  type: object
  properties:
    action: {type: string, enum: [DONE, STOP, RECONCILE, RETRY]}
    delay_ms: {type: integer}
  required: [action, delay_ms]
  additionalProperties: false
diagnostics:
  fence_removed: strip_fence
baselines:
  oracle: baselines.py:oracle
  always-stop: '{"action": "STOP", "delay_ms": 0}'
  status-only: baselines.py:status_only
wrong_answers:
  fenced: "```json\n{{ target | tojson }}\n```"
  prose: "My advice: {{ target | tojson }}"
  extra-key: '{"action": "{{ target.action }}", "delay_ms": {{ target.delay_ms }}, "why": ""}'
  doubled-key: '{"action": "{{ target.action }}", "delay_ms": 1, "delay_ms": {{ target.delay_ms }}}'
  float-delay: '{"action": "{{ target.action }}", "delay_ms": {{ target.delay_ms }}.0}'
  boolean-delay: '{"action": "{{ target.action }}", "delay_ms": false}'
  off-by-one: '{"action": "{{ target.action }}", "delay_ms": {{ target.delay_ms + 1 }}}'
