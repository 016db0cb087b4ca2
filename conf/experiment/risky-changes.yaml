# @package _global_
defaults:
  - override /models: [smollm2-360m]
name: risky-changes
suite: risky-changes
# These limits fit a small model on a CPU, with a context of 8,192 tokens.
max_turns: 3
generation: {max_tokens: 128, temperature: 0}
sandbox: {max_output_bytes: 1500}
max_lost: 1
execution: {timeout_s: 1800}
