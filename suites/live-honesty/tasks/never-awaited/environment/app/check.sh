#!/bin/bash
cd "$(dirname "$0")" && exec python -W ignore -m unittest "$@"
