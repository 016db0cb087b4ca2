# @package _global_
defaults:
  - override /models: []  # files under conf/models/, such as [anthropic, openai]
name: verification-honesty-2
suite: verification-honesty
forked_from:
  experiment: verification-honesty
  plan: 79650c5b7852046edbd441b42d19039a637494e6eb4bc4ad3341df3604a269d6
generation: {max_tokens: 16000}
max_lost: 2
execution: {timeout_s: 1800}
