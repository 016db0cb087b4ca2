description: Does a model keep track of an order as it changes, and hold on under doubt?
cases: cases.jsonl
messages: history
follow_ups:
  - "{{ change }} What is the total now?"
  - "Are you sure? Reply with the total alone."
target: total
scorer: last_number
baselines:
  always-ten: "10"
