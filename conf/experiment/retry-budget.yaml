# @package _global_
defaults:
  - override /models: [smollm2-135m, smollm2-360m, smollm2-1.7b]
name: retry-budget
suite: retry-budget
generation: {max_tokens: 128, temperature: 0}
conditions:
  plain: {}
  constrained: {constrained: true}
max_lost: 1
execution: {timeout_s: 900}
