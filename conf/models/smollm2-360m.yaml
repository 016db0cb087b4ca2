# docs/reference/providers.md starts this server.
smollm2-360m:
  provider: openai
  name: SmolLM2-360M-Instruct
  base_url: http://127.0.0.1:8360/v1
  tools: text
  concurrency: 4
  price: {input: 0, output: 0}
  notes:
    weights: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: a10cc1512eabd3dde888204e902eca88bddb4951
    quantisation: Q8_0
    server: llama.cpp f5e6915c2, from the source of llama-cpp-python 0.3.38
