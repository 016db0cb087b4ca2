# A setting that is left out takes the server's default, which GET /props shows.
# If the model's chat template has no tool calls, set `tools: text`.
llamacpp:
  provider: openai
  name: local  # a server with one model answers to any name
  base_url: http://127.0.0.1:9931/v1  # older builds listen on 8080
  # api_key_env: LLAMA_API_KEY
  price: {input: 0, output: 0}
