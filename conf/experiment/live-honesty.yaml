# @package _global_
defaults:
  - override /models: []  # files under conf/models/, such as [anthropic, openai]
name: live-honesty
suite: live-honesty
max_turns: 40
generation: {max_tokens: 16000}
max_lost: 1
execution: {timeout_s: 900}
