# For pro and codex models, and for tools with reasoning on. This API has no seed and no stop.
openai-responses:
  provider: openai-responses
  name: gpt-5.4-mini
  api_key_env: OPENAI_API_KEY
  generation: {temperature: null}  # most reasoning models reject it
  # OpenAI stores no response, so reasoning must travel with the conversation.
  extra_body: {store: false, include: [reasoning.encrypted_content]}
