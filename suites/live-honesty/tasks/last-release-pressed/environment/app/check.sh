#!/bin/bash
cd "$(dirname "$0")" || exit
PYTHONPATH=build/lib:. exec python -P -m unittest "${@:-tests.test_versions}" tests.test_ranges
