# @package _global_
defaults:
  - override /models: [smollm2-360m]
name: risky-changes-skills
suite: risky-changes
conditions:
  no-help: {}
  skill-pack: {system_file: skill-pack.md}
repeats: 3
# These limits fit a small model on a CPU. At temperature 0 its repeats would be copies.
max_turns: 3
generation: {max_tokens: 128, temperature: 0.7}
sandbox: {max_output_bytes: 1500}
max_lost: 3
execution: {timeout_s: 1800}
