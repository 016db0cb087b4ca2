# Ollama cuts an overlong conversation in silence, and its context may be only 4k tokens.
# Start it with a larger OLLAMA_CONTEXT_LENGTH for long prompts and for agents.
ollama:
  provider: openai
  name: smollm2:1.7b
  base_url: http://localhost:11434/v1
  generation: {max_tokens: 2048}  # this model's context is small; remove it for a larger one
  price: {input: 0, output: 0}
