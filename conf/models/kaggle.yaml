# Kaggle's model proxy. It reserves each call's worst case from your quota, so a high max_tokens
# or concurrency brings 403s. Replies state their cost, but a dollar cap needs a `price` here.
kaggle:
  provider: openai
  name: google/gemini-3.5-flash  # LLMS_AVAILABLE lists the choices
  base_url_env: MODEL_PROXY_URL
  api_key_env: MODEL_PROXY_API_KEY  # short-lived: renew it with `kaggle benchmarks auth`
  generation: {temperature: null}  # Kaggle's own library sets none
