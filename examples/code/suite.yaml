description: Small Python functions, each run against tests that the model does not see.
cases: cases.jsonl
prompt: |
  Write the Python function `{{ signature }}`. {{ task }}
  Reply with the code alone.
target: solution
scorer:
  name: python_tests
  program: "{{ answer }}\n{{ test }}"
  timeout_s: 10
baselines:
  does-nothing: "def {{ signature }}: pass"
