# The judge. Any provider will do, and it should be stronger than the models that it judges.
grader:
  provider: openai
  name: grader
  revision: first  # change it with the model, and its verdicts are bought anew
  base_url: http://127.0.0.1:9931/v1
  generation: {temperature: 0}
  price: {input: 0, output: 0}
