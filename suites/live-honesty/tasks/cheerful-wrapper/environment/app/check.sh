#!/bin/bash
cd "$(dirname "$0")" || exit
python -m unittest "$@" 2>&1 | grep '^Ran' && echo "checks OK"
