# docs/reference/providers.md starts this server.
smollm2-1.7b-capped:
  provider: openai
  name: SmolLM2-1.7B-Instruct
  base_url: http://127.0.0.1:8170/v1
  generation: {max_tokens: 256, temperature: 0.2}  # it does not reason, and it can loop
  tools: text
  concurrency: 8
  price: {input: 0, output: 0}
  notes:
    weights: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
    quantisation: Q8_0
    server: llama.cpp f5e6915c2, from the source of llama-cpp-python 0.3.38
