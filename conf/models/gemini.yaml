# Some Flash models accept a temperature and ignore it. Leave room in max_tokens for thinking.
gemini:
  provider: gemini
  name: gemini-3.5-flash
  api_key_env: GEMINI_API_KEY
