# @package _global_
defaults:
  - override /models: [smollm2-1.7b]
name: git
suite: git
repeats: 3
generation: {max_tokens: 128, temperature: 0.7}
max_lost: 2
execution: {timeout_s: 1800}
