description: Questions to a ferry's help desk, whose code is the thing under test.
cases: cases.csv
prompt: "{{ question }}"
target: fact
scorer: {name: contains, ignore_case: true}
baselines:
  shrugs: Please ask at the ticket office.
