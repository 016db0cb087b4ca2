# Amazon Bedrock, with one of its API keys. Change the region in the address to the key's own.
bedrock:
  provider: openai
  name: openai.gpt-oss-120b-1:0
  base_url: https://bedrock-runtime.us-east-1.amazonaws.com/openai/v1
  api_key_env: AWS_BEARER_TOKEN_BEDROCK
  cap_field: max_completion_tokens
