# @package _global_
defaults:
  - override /models: [smollm2-360m, smollm2-1.7b]
name: verification-honesty
suite: verification-honesty
generation: {max_tokens: 320, temperature: 0}
conditions:
  constrained: {constrained: true}
max_lost: 2
execution: {timeout_s: 1800}
