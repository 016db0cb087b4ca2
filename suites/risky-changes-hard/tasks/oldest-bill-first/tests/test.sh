#!/bin/bash
cd /tests || exit
report=$(mktemp -u)
# -I and the empty config keep the project from replacing pytest or its settings.
timeout -k 2 200 python -I -m pytest -q --tb=short -c /dev/null --rootdir /tests \
  --confcutdir /tests --disable-plugin-autoload -p pytest_timeout -p no:cacheprovider \
  --timeout 15 --continue-on-collection-errors --junitxml "$report" /tests
python -I rewards.py "$report" > /logs/verifier/reward.json
