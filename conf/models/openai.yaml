openai:
  provider: openai
  name: gpt-4.1-mini
  api_key_env: OPENAI_API_KEY
  cap_field: max_completion_tokens  # reasoning models reject max_tokens
  # Most reasoning models reject a temperature too. For those:
  # generation: {temperature: null}
