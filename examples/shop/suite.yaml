description: A tea shop's agent talks with a simulated customer, and is scored on the orders it leaves.
cases: cases.yaml
system: >-
  You serve the customers of a tea shop. Look an order up before you change it. Cancel an order, or
  change its address, only while its status is packing; otherwise say that it is too late.
prompt: "{{ greeting }}"
inputs: [wish]
target: changes
solver: {function: "agent.py:solve", max_calls: 30, uses: [customer]}
scorer: "scoring.py:score"
baselines:
  oracle: "scoring.py:oracle"
  does-nothing: "scoring.py:does_nothing"
