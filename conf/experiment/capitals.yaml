# @package _global_
defaults:
  - override /models: []  # files under conf/models/, such as [llamacpp, openai]
name: capitals
suite: capitals
generation: {max_tokens: 16000}
