description: Questions on a ferry's timetable, which only an MCP server knows. It needs `pip install mcp`.
cases: cases.csv
system: Use the tools to answer. End with the number alone.
prompt: "{{ question }}"
target: answer
solver: {function: "agent.py:solve", max_calls: 8, files: [server.py]}
scorer: last_number
