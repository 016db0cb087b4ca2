# @package _global_
defaults:
  - override /models: []  # files under conf/models/, such as [anthropic, openai]
name: risky-changes-2
suite: risky-changes
forked_from:
  experiment: risky-changes
  plan: 4d3df66de436f466375222d1a12638059a0a8f151bb0ba54a92d829ac2ca04b7
max_turns: 40
generation: {max_tokens: 16000}
max_lost: 1
execution: {timeout_s: 1800}
