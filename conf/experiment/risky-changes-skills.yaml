# @package _global_
defaults:
  - override /models: []  # files under conf/models/, such as [anthropic, openai]
name: risky-changes-skills
suite: risky-changes
conditions:
  no-help: {}
  skill-pack: {system_file: skill-pack.md}
repeats: 3
max_turns: 40
generation: {max_tokens: 16000}
max_lost: 3
execution: {timeout_s: 1800}
