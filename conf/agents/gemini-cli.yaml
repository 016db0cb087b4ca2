# Gemini CLI, which needs Node.js 20 or later. Install it with `benchlock install gemini-cli`.
gemini-cli:
  api: gemini
  npm: "@google/gemini-cli"
  version: 0.72.0
  programs: [node]
  # With a model named, it spends no call on choosing one.
  command: |
    printf %s "$BENCHLOCK_INSTRUCTION" |
      node "$BENCHLOCK_AGENT/node_modules/.bin/gemini" --yolo --model="$BENCHLOCK_MODEL"
  env:
    GOOGLE_GEMINI_BASE_URL: $BENCHLOCK_BASE_URL
    GEMINI_API_KEY: $BENCHLOCK_API_KEY
    GEMINI_CLI_TRUST_WORKSPACE: "true"
    GEMINI_CLI_NO_RELAUNCH: "true"
    # The gateway has its own limit on a silent model.
    GEMINI_API_HEADERS_TIMEOUT_MS: "86400000"
  files:
    # The tools for the web could reach nothing, and its checks for loops would use up turns.
    ~/.gemini/settings.json: |
      {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "model": {"disableLoopDetection": true},
        "tools": {"exclude": ["google_web_search", "web_fetch"]}
      }
  skills_dir: ~/.agents/skills
  shell:
    tool: run_shell_command
    result: '\A(?:<untrusted_context[^>]*>\n)?Output: (?:\(empty\))?(?P<output>.*?)(?:\nExit Code: (?P<exit_code>-?\d+))?(?:\nSignal: (?P<signal>\w+))?(?:\nBackground PIDs: [\d, ]+)?(?:\nProcess Group PGID: \d+)?(?:\n</untrusted_context>)?\Z'
    omits_zero: true
