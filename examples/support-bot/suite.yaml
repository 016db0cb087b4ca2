description: What customers write to a shop that sells kettles, and what each reply must do.
cases: tests.yaml
prompt: "{{ message }}"
scorer: {name: assertions, judge: grader}
slices: topic
assert:
  - {type: not-icontains, value: as an AI}
