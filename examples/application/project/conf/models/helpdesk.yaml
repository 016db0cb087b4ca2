helpdesk:
  provider: python
  function: "helpdesk.py:answer"
  price: {input: 0, output: 0}
  concurrency: 1
