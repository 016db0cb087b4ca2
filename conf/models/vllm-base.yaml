# Raw text and likelihoods, for base models. For SGLang, the port is 30000.
vllm-base:
  provider: openai-completions
  name: HuggingFaceTB/SmolLM2-1.7B  # as given to `vllm serve`
  base_url: http://localhost:8000/v1
  # api_key_env: VLLM_API_KEY
  generation: {max_tokens: 512}  # a base model writes on until it meets this, or a stop string
  price: {input: 0, output: 0}
