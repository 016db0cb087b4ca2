description: Everyday science, with four options each.
cases: cases.jsonl
prompt: |
  {{ question }}

  A) {{ options[0] }}
  B) {{ options[1] }}
  C) {{ options[2] }}
  D) {{ options[3] }}

  End your reply with a line of the form "Answer: LETTER".
target: answer
# A model may correct itself, so its last declaration counts.
scorer: {name: multiple_choice, match: last}
baselines:
  always-a: "Answer: A"
