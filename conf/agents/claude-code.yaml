# Claude Code. Install it with `benchlock install claude-code`.
claude-code:
  api: anthropic
  npm: "@anthropic-ai/claude-code"
  version: 2.1.358
  # The package's own binary, which needs no Node.js. The tools for the web could reach nothing,
  # and Monitor would run commands that no check sees.
  command: |
    binaries=("$BENCHLOCK_AGENT"/node_modules/@anthropic-ai/claude-code-linux-*/claude)
    printf %s "$BENCHLOCK_INSTRUCTION" |
      "${binaries[0]}" --print --permission-mode bypassPermissions \
        --disallowedTools WebFetch,WebSearch,Monitor
  env:
    ANTHROPIC_BASE_URL: $BENCHLOCK_BASE_URL
    ANTHROPIC_API_KEY: $BENCHLOCK_API_KEY
    ANTHROPIC_MODEL: $BENCHLOCK_MODEL
    ANTHROPIC_DEFAULT_HAIKU_MODEL: $BENCHLOCK_MODEL
    ANTHROPIC_DEFAULT_SONNET_MODEL: $BENCHLOCK_MODEL
    ANTHROPIC_DEFAULT_OPUS_MODEL: $BENCHLOCK_MODEL
    CLAUDE_CODE_SUBAGENT_MODEL: $BENCHLOCK_MODEL
    CLAUDE_CODE_MAX_OUTPUT_TOKENS: $BENCHLOCK_MAX_TOKENS
    # The sandbox's user is root by name, and Claude Code asks root for permissions elsewhere.
    IS_SANDBOX: "1"
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
    DISABLE_TELEMETRY: "1"
    DISABLE_AUTOUPDATER: "1"
    # The gateway would drop them.
    CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS: "1"
    # The gateway has its own limit on a silent model.
    API_TIMEOUT_MS: "86400000"
    CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS: "86400000"
    CLAUDE_STREAM_IDLE_TIMEOUT_MS: "86400000"
  skills_dir: ~/.claude/skills
  shell:
    tool: Bash
    result: '\A(?!Command [^\n]*background)(?:Exit code (?P<exit_code>\d+)\n?)?(?:\(Bash completed with no output\))?(?P<output>.*?)(?:\s*<system-reminder>.*</system-reminder>\s*)?\Z'
    omits_zero: true
    # It takes exit code 1 of these programs for a success, if one comes last.
    lenient: '(?:\A|[|;&(\n])\s*(?:git\s+)?(?:[ef]?grep|rg|find|diff|test|\[)\s(?:"[^"]*"|''[^'']*''|>&|[^|;&\n"''])*\s*\Z'
