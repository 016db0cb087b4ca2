bot:
  provider: python
  function: "bot/bot.py:answer"
  depends: [bot]  # no edit outside this folder makes it another bot
  extra_body:  # the function's keyword arguments
    base_url: http://127.0.0.1:9931/v1
    model: local
  concurrency: 2
