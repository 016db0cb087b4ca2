# Each reply states its cost. Prompts may be compressed for models with 8k of context or less.
openrouter:
  provider: openai
  name: openai/gpt-5.4-mini
  base_url: https://openrouter.ai/api/v1
  api_key_env: OPENROUTER_API_KEY
  generation: {temperature: null}  # most reasoning models reject it
  # Without this, a setting that the chosen host lacks is dropped in silence.
  extra_body: {provider: {require_parameters: true}}
