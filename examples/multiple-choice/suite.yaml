description: Everyday science, with four options each.
cases: cases.jsonl
prompt: |
  {{ question }}

  {{ choices }}

  End your reply with a line of the form "Answer: LETTER".
choices: options
target: answer
# A model may correct itself, so its last declaration counts.
scorer: {name: multiple_choice, match: last}
baselines:
  always-a: "Answer: A"
