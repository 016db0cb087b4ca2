# @package _global_
defaults:
  - override /models: [smollm2-135m-capped, smollm2-360m-capped, smollm2-1.7b-capped, smollm3-3b]
name: retry-budget-2
suite: retry-budget
forked_from:
  experiment: retry-budget
  plan: 128aa24b75382f7e2157c49ca7b19ed180964decab6b2d3e4cc36c4f0e1fceca
generation: {max_tokens: 16000}
max_lost: 1
execution: {timeout_s: 1800}
