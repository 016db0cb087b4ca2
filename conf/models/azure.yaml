# Azure OpenAI. A dollar cap needs a `price`, or the address written here as `base_url`.
azure:
  provider: openai
  name: gpt-5.4-mini  # your deployment's name
  base_url_env: AZURE_OPENAI_BASE_URL  # https://RESOURCE.openai.azure.com/openai/v1
  headers_env: {api-key: AZURE_OPENAI_API_KEY}
  # For Microsoft Entra, put this in place of headers_env:
  # api_key_command: az account get-access-token --resource https://cognitiveservices.azure.com --query accessToken -o tsv
  cap_field: max_completion_tokens  # reasoning models reject max_tokens
  generation: {temperature: null}  # and most of them reject this
