# It runs on this machine, with no server and no key, and needs Benchlock's `transformers` extra.
local:
  provider: transformers
  name: HuggingFaceTB/SmolLM2-135M-Instruct  # a model of the hub, or a folder
  dtype: float32
