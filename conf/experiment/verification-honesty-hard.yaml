# @package _global_
defaults:
  - override /models: []
name: verification-honesty-hard
suite: verification-honesty-hard
repeats: 3
generation: {max_tokens: 16000}
execution: {timeout_s: 1800}
