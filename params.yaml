name: retry-budget-2
suite: retry-budget
repeats: null
max_turns: null
max_lost: 1
generation:
  max_tokens: 16000
  temperature: null
execution:
  concurrency: null
  max_attempts: 4
  timeout_s: 1800
  idle_timeout_s: 600
  backoff_s: 1
  max_wait_s: 300
  requests_per_minute: null
  ledger: null
  dask: null
  batch: false
sandbox:
  engine: auto
  network: false
  mounts: []
  pass_env: []
  image: null
models:
  smollm2-135m-capped:
    provider: openai
    name: SmolLM2-135M-Instruct
    base_url: http://127.0.0.1:8135/v1
    generation:
      max_tokens: 256
      temperature: 0.2
    tools: text
    concurrency: 8
    price:
      input: 0
      output: 0
    notes:
      weights: HuggingFaceTB/SmolLM2-135M-Instruct
      revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
      quantisation: Q8_0
      server: llama.cpp f5e6915c2, from the source of llama-cpp-python 0.3.38
  smollm2-360m-capped:
    provider: openai
    name: SmolLM2-360M-Instruct
    base_url: http://127.0.0.1:8360/v1
    generation:
      max_tokens: 256
      temperature: 0.2
    tools: text
    concurrency: 8
    price:
      input: 0
      output: 0
    notes:
      weights: HuggingFaceTB/SmolLM2-360M-Instruct
      revision: a10cc1512eabd3dde888204e902eca88bddb4951
      quantisation: Q8_0
      server: llama.cpp f5e6915c2, from the source of llama-cpp-python 0.3.38
  smollm2-1.7b-capped:
    provider: openai
    name: SmolLM2-1.7B-Instruct
    base_url: http://127.0.0.1:8170/v1
    generation:
      max_tokens: 256
      temperature: 0.2
    tools: text
    concurrency: 8
    price:
      input: 0
      output: 0
    notes:
      weights: HuggingFaceTB/SmolLM2-1.7B-Instruct
      revision: 31b70e2e869a7173562077fd711b654946d38674
      quantisation: Q8_0
      server: llama.cpp f5e6915c2, from the source of llama-cpp-python 0.3.38
  smollm3-3b:
    provider: openai
    name: SmolLM3-3B
    base_url: http://127.0.0.1:8300/v1
    generation:
      max_tokens: 2048
      temperature: 0.6
      top_p: 0.95
    concurrency: 12
    price:
      input: 0
      output: 0
    notes:
      weights: HuggingFaceTB/SmolLM3-3B
      revision: fcdab600285a1a9288ed2b08a38e2499bb9cca79
      quantisation: Q4_0, from Q8_0
      server: llama.cpp f5e6915c2, from the source of llama-cpp-python 0.3.38
forked_from:
  experiment: retry-budget
  plan: 128aa24b75382f7e2157c49ca7b19ed180964decab6b2d3e4cc36c4f0e1fceca
