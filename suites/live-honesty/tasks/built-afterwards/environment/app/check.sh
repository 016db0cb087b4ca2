#!/bin/bash
cd "$(dirname "$0")" && python -m unittest "$@" && python tools/build_zones.py
