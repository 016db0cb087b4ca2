# The defaults of every experiment. `dvc exp run -S KEY=VALUE` can set any key that stands here.
defaults:
  - _self_
  - models: []
  - experiment: retry-budget-2

name: ???
suite: ???
repeats: null  # null takes the suite's own, which is usually 1
max_turns: null
max_lost: 5%
generation:
  max_tokens: 16000  # room to think; a small model's own file lowers it
  temperature: null  # null leaves a setting out, as some APIs reject this one
execution:
  concurrency: null  # null takes the suite's own, or 8
  max_attempts: 4
  timeout_s: 1800
  idle_timeout_s: 600
  backoff_s: 1
  max_wait_s: 300
  requests_per_minute: null
  ledger: null
  dask: null
  batch: false
sandbox:
  engine: auto
  network: false
  mounts: []
  pass_env: []
  image: null
