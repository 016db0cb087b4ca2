# Codex CLI. Install it with `benchlock install codex`.
codex:
  api: openai-responses
  npm: "@openai/codex"
  version: 0.177.3
  # The package's own binary, which needs no Node.js. Benchlock's sandbox stands in for Codex's.
  # For a model that it knows by name, Codex hides its commands in JavaScript, and uses a variant
  # of the API that the gateway does not speak. So it gets another name, which the gateway replaces.
  command: >-
    "$BENCHLOCK_AGENT"/node_modules/@openai/codex-linux-*/vendor/*/bin/codex exec
    --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox
    --model planned -- "$BENCHLOCK_INSTRUCTION"
  files:
    ~/.codex/config.toml: |
      model_provider = "benchlock"
      check_for_update_on_startup = false
      web_search = "disabled"
      # A login shell would drop the PATH that the task set.
      allow_login_shell = false
      analytics.enabled = false
      feedback.enabled = false
      otel.metrics_exporter = "none"

      [features]
      apps = false
      plugins = false
      remote_plugin = false
      daemon_auto_start = false
      daemon_updates = false
      in_app_updates = false

      [model_providers.benchlock]
      name = "Benchlock"
      base_url = "$BENCHLOCK_BASE_URL"
      env_key = "BENCHLOCK_API_KEY"
      wire_api = "responses"
      # The gateway has its own limit on a silent model.
      stream_idle_timeout_ms = 86400000
  skills_dir: ~/.agents/skills
  shell:
    tool: exec_command|shell_command|shell
    result: '(?:(?:exited with code|Exit code:) (?P<exit_code>-?\d+)\n.*?)?Output:\n(?P<output>.*)'
