description: Given one rule of a retry policy, does a small model apply it?
generator: scenarios.py:generate
options: {seed: 0, size: 48}
dev_options: {seed: 3, size: 24}
minimal_pairs: true
scorer:
  name: json
  schema:
    type: object
    properties:
      answer:
        anyOf:
          - {type: string, enum: [DONE, STOP, RECONCILE, RETRY]}
          - {type: integer}
    required: [answer]
    additionalProperties: false
diagnostics:
  fence_removed: strip_fence
baselines:
  always-retry: '{"answer": "RETRY"}'
  always-stop: '{"answer": "STOP"}'
  first-mentioned: baselines.py:first_mentioned
  last-mentioned: baselines.py:last_mentioned
wrong_answers:
  prose: "My advice: {{ target | tojson }}"
  extra-key: '{"answer": {{ target.answer | tojson }}, "why": ""}'
  hedged: '{"answer": [{{ target.answer | tojson }}, "STOP"]}'
  zero: '{"answer": 0}'
