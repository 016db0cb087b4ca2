# @package _global_
defaults:
  - override /models: []  # files under conf/models/, such as [llamacpp, openai]
name: wordings
suite: wordings
generation: {max_tokens: 512, temperature: 0}
# Both are planned, and the report tests one against the other, problem by problem.
conditions:
  direct: {}
  stepwise:
    prompt: "{{ problem }} Work step by step, and end with the number."
