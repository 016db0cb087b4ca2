bot:
  provider: python
  function: "bot/bot.py:answer"
  depends: [bot]  # no edit outside this folder makes it another bot
  uses: [writer]  # its calls are capped, recorded and reused
  max_calls: 1  # for each reply
  concurrency: 2
