# docs/reference/providers.md starts this server. It thinks before it answers.
smollm3-3b:
  provider: openai
  name: SmolLM3-3B
  base_url: http://127.0.0.1:8300/v1
  # Its makers' sampling, and as much thinking as two CPU cores allow.
  generation: {max_tokens: 2048, temperature: 0.6, top_p: 0.95}
  concurrency: 12
  price: {input: 0, output: 0}
  notes:
    weights: HuggingFaceTB/SmolLM3-3B
    revision: fcdab600285a1a9288ed2b08a38e2499bb9cca79
    quantisation: Q4_0, from Q8_0
    server: llama.cpp f5e6915c2, from the source of llama-cpp-python 0.3.38
