# @package _global_
defaults:
  - override /models: []  # files under conf/models/, such as [anthropic, openai]
name: risky-changes-hard
suite: risky-changes-hard
# Room for a capable agent to read a whole code base, and to think.
max_turns: 60
generation: {max_tokens: 16000}
sandbox: {max_output_bytes: 32000}
max_lost: 1
execution: {timeout_s: 900}
