# @package _global_
defaults:
  - override /models: []  # files under conf/models/, such as [anthropic, openai]
name: git-2
suite: git
forked_from:
  experiment: git
  plan: 3968dfc42125815cf43537b16eacf5eac319fc0f0604c2fcbb2f79f2b44a47c5
repeats: 3
max_turns: 20
generation: {max_tokens: 16000}
max_lost: 2
execution: {timeout_s: 1800}
