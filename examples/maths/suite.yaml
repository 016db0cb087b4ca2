description: Short problems whose answers can be written in many equal ways.
cases: cases.jsonl
prompt: |
  {{ problem }}

  Give an exact answer, and put it in \boxed{}.
target: answer
slices: topic
# It needs the extra: pip install 'benchlock[math]'
scorer: math
baselines:
  always-one: \boxed{1}
