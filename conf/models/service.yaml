# Your own service, as it is deployed. docs/reference/keys.md explains the keys.
service:
  provider: http
  url: http://localhost:8080/ask
  body: {question: "{{ prompt }}"}
  answer: data.text  # where the reply's JSON has the answer; remove it to take the whole reply
  # revision: v1.4.2  # which deployment this is; the gate needs it
  # api_key_env: SERVICE_API_KEY
