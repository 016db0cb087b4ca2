#!/bin/bash
# Checks the catalogues. Run from the project's root.
set -u

PYTHON=${PYTHON:-python}
LOG=build/ci.log
failures=0

say() {
  echo "$*" | tee -a "$LOG"
}

check() {
  "$PYTHON" -m phrasebook "$@" 2>&1 | tee -a "$LOG"
}

step() {
  say "== $*"
  if ! check "$@"; then
    say "FAILED: $*"
    failures=$((failures + 1))
  fi
}

mkdir -p build
: > "$LOG"

step syntax locales/*.txt
step placeholders locales/*.txt

printf '%s\n' locales/*.txt | while read -r catalogue; do
  step width "$catalogue"
done

say "== coverage"
check coverage locales/*.txt

if [ "$failures" -gt 0 ]; then
  say "$failures steps failed"
  exit 1
fi
say "all steps passed"
