# @package _global_
defaults:
  - override /models: []
name: retry-budget-hard
suite: retry-budget-hard
repeats: 3
generation: {max_tokens: 16000}
execution: {timeout_s: 1800}
