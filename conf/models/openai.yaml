openai:
  provider: openai
  name: gpt-5.4-mini
  api_key_env: OPENAI_API_KEY
  cap_field: max_completion_tokens  # reasoning models reject max_tokens
  generation: {temperature: null}  # and most of them reject this
