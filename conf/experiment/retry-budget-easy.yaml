# @package _global_
defaults:
  - override /models: [smollm2-135m, smollm2-360m, smollm2-1.7b]
name: retry-budget-easy
suite: retry-budget-easy
repeats: 3
generation: {max_tokens: 16000, temperature: 0}
conditions:
  constrained: {constrained: true}
execution: {timeout_s: 900}
