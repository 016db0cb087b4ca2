# mini-swe-agent. Install it with `benchlock install mini-swe-agent`.
mini-swe-agent:
  api: [openai, openai-responses, anthropic]
  pip: mini-swe-agent
  version: 2.4.6
  # It knows nothing of skills, so their paths and descriptions are added to its task.
  command: |
    skills=$(grep -sH -m1 '^description:' ~/.agents/skills/*/SKILL.md)
    note=$'\n\nRead a skill with `cat` if it suits the task:\n'
    case $BENCHLOCK_API in
      openai) model=(--model "openai/$BENCHLOCK_MODEL") ;;
      openai-responses) model=(--model "openai/$BENCHLOCK_MODEL" --model-class litellm_response) ;;
      anthropic) model=(--model "anthropic/$BENCHLOCK_MODEL") ;;
    esac
    "$BENCHLOCK_AGENT/bin/python" -I -m minisweagent.run.mini \
      "${model[@]}" --task "$BENCHLOCK_INSTRUCTION${skills:+$note$skills}" \
      --yolo --exit-immediately --cost-limit 0 --output /tmp/.agent/trajectory.json
  env:
    OPENAI_API_BASE: $BENCHLOCK_BASE_URL
    OPENAI_API_KEY: $BENCHLOCK_API_KEY
    ANTHROPIC_API_BASE: $BENCHLOCK_BASE_URL
    ANTHROPIC_API_KEY: $BENCHLOCK_API_KEY
    MSWEA_CONFIGURED: "true"
    MSWEA_COST_TRACKING: ignore_errors
    LITELLM_LOCAL_MODEL_COST_MAP: "True"
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True"
  skills_dir: ~/.agents/skills
  shell:
    tool: bash
    result: '"returncode": (?P<exit_code>-?\d+),\s*"output(?:_head)?": (?P<output>"(?:[^"\\]|\\.)*")'
    quoted: true
    closing: echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT
