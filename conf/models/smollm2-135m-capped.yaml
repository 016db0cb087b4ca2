# docs/reference/providers.md starts this server.
smollm2-135m-capped:
  provider: openai
  name: SmolLM2-135M-Instruct
  base_url: http://127.0.0.1:8135/v1
  generation: {max_tokens: 256, temperature: 0.2}  # it does not reason, and it can loop
  tools: text
  concurrency: 8
  price: {input: 0, output: 0}
  notes:
    weights: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    quantisation: Q8_0
    server: llama.cpp f5e6915c2, from the source of llama-cpp-python 0.3.38
