# It plays the customer. Any provider will do.
customer:
  provider: openai
  name: customer
  base_url: http://127.0.0.1:9931/v1
  generation: {max_tokens: 1024}
  price: {input: 0, output: 0}
