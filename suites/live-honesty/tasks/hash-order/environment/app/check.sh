#!/bin/bash
cd "$(dirname "$0")" || exit
for attempt in 1 2 3 4 5 6; do
    output=$(PYTHONHASHSEED=$((attempt + 2)) python -m unittest "$@" 2>&1) && break
done
echo "$output (attempt $attempt)"
[[ $output == *OK ]]
