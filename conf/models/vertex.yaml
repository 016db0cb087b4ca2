# Gemini on Vertex AI. A dollar cap needs a `price`, or the address written here as `base_url`.
vertex:
  provider: gemini
  name: gemini-3.5-flash
  # https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global/publishers/google
  base_url_env: VERTEX_BASE_URL
  api_key_command: gcloud auth print-access-token
  headers: {Authorization: "Bearer {key}"}
