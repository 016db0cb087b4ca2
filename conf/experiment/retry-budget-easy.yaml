# @package _global_
defaults:
  - override /models: []
name: retry-budget-easy
suite: retry-budget-easy
repeats: 3
generation: {max_tokens: 32, temperature: 0}
conditions:
  constrained: {constrained: true}
execution: {timeout_s: 900}
