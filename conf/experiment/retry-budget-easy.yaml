# @package _global_
defaults:
  - override /models: [smollm2-135m-capped, smollm2-360m-capped, smollm2-1.7b-capped]
name: retry-budget-easy
suite: retry-budget-easy
repeats: 3
generation: {max_tokens: 16000}
conditions:
  constrained: {constrained: true}
execution: {timeout_s: 900}
