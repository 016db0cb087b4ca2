description: Small word problems, to see whether the wording of a prompt changes the score.
cases: cases.csv
prompt: "{{ problem }} Reply with the number alone."
target: answer
scorer: last_number
baselines:
  always-twelve: "12"
