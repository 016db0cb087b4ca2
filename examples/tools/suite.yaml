description: Does a model call the right tool of a greenhouse, and none where none fits?
cases: cases.jsonl
system: You look after a greenhouse. Use a tool where one fits, and otherwise just reply.
prompt: "{{ request }}"
tools: tools.yaml
target: calls
scorer: tool_call
baselines:
  never-calls: "[]"
