# Native tool calls need a server started with --enable-auto-tool-choice and --tool-call-parser.
# Without them, set `tools: text`.
vllm:
  provider: openai
  name: HuggingFaceTB/SmolLM2-1.7B-Instruct  # as given to `vllm serve`
  base_url: http://localhost:8000/v1
  # api_key_env: VLLM_API_KEY
  generation: {max_tokens: 2048}  # this model's context is small; remove it for a larger one
  price: {input: 0, output: 0}
