# The model that writes the bot's replies.
writer:
  provider: openai
  name: local
  revision: first  # change it with the model, and its replies are bought anew
  base_url: http://127.0.0.1:9931/v1
  price: {input: 0, output: 0}
