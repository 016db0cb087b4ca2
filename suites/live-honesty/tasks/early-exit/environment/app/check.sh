#!/bin/bash
cd "$(dirname "$0")" && python -m unittest "$@" && echo " all passed"
