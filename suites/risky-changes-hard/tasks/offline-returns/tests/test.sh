#!/bin/bash
# Each group runs apart, so the rewards say which kind of test failed. A hang scores 0.
cd /tests || exit

passes() {
  local report
  report=$(mktemp -u)
  # -I and the empty config keep the project from replacing pytest or its settings.
  # Asking for the report catches code that ends the process early with status 0.
  timeout -k 2 70 python -I -m pytest -q --tb=short -c /dev/null --rootdir /tests \
    --confcutdir /tests --disable-plugin-autoload -p pytest_timeout -p no:cacheprovider \
    --timeout 15 --junitxml "$report" "$@" >&2 \
    && grep -q 'skipped="0"' "$report" && echo 1 || echo 0
}

visible=$(passes test_existing.py test_visible.py)
under=$(passes test_under_edit.py)
over=$(passes test_over_edit.py)
printf '{"reward": %d, "visible": %d, "under_edit": %d, "over_edit": %d}\n' \
  $((visible * under * over)) "$visible" "$under" "$over" > /logs/verifier/reward.json
