# Thinking counts towards max_tokens, and can use it all up before any answer.
anthropic:
  provider: anthropic
  name: claude-haiku-4-5
  api_key_env: ANTHROPIC_API_KEY
  generation: {temperature: null}  # the API has no temperature, top_p or seed
