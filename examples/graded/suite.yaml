description: Reading questions, with partial credit for the words that an answer shares with a target.
cases: cases.jsonl
prompt: |
  {{ passage }}

  {{ question }} Reply with a few words from the passage, and nothing else.
target: answers
# Questions about one passage are not independent.
cluster: topic
scorer: f1
baselines:
  whole-passage: "{{ passage }}"
