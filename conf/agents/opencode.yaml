# OpenCode. Install it with `benchlock install opencode`.
opencode:
  api: [openai, openai-responses, anthropic]
  npm: opencode-ai
  version: 1.19.5
  # With a title given, it spends no call on making one up.
  command: |
    binaries=("$BENCHLOCK_AGENT"/node_modules/opencode-linux-*/bin/opencode)
    printf %s "$BENCHLOCK_INSTRUCTION" |
      "${binaries[0]}" run --title trial --model "benchlock-$BENCHLOCK_API/$BENCHLOCK_MODEL"
  env:
    OPENCODE_PURE: "1"
    OPENCODE_DISABLE_AUTOUPDATE: "1"
    OPENCODE_DISABLE_MODELS_FETCH: "1"
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
    OPENCODE_CONFIG: /tmp/.agent/opencode.json
  files:
    /tmp/.agent/opencode.json: |
      {
        "permission": "allow",
        "autoupdate": false,
        "share": "disabled",
        "snapshot": false,
        "provider": {
          "benchlock-openai-responses": {
            "npm": "@ai-sdk/openai",
            "options": {
              "baseURL": "$BENCHLOCK_BASE_URL",
              "apiKey": "$BENCHLOCK_API_KEY",
              "timeout": false
            },
            "models": {"$BENCHLOCK_MODEL": {}}
          },
          "benchlock-anthropic": {
            "npm": "@ai-sdk/anthropic",
            "options": {
              "baseURL": "$BENCHLOCK_BASE_URL/v1",
              "apiKey": "$BENCHLOCK_API_KEY",
              "timeout": false
            },
            "models": {"$BENCHLOCK_MODEL": {}}
          },
          "benchlock-openai": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {
              "baseURL": "$BENCHLOCK_BASE_URL",
              "apiKey": "$BENCHLOCK_API_KEY",
              "timeout": false
            },
            "models": {"$BENCHLOCK_MODEL": {}}
          }
        }
      }
  skills_dir: ~/.agents/skills
  shell:
    tool: bash
    result: '\A(?:\(no output\)\Z)?(?P<output>.*)\Z'
