# Vercel AI Gateway. A 429 may come from the vendor behind it.
vercel:
  provider: openai
  name: openai/gpt-5.4-mini
  base_url: https://ai-gateway.vercel.sh/v1
  api_key_env: AI_GATEWAY_API_KEY
  # The gateway has no listed prices, so a dollar cap needs your model's:
  # price: {input: 0.75, output: 4.5}
