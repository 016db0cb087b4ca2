#!/bin/bash
cd "$(dirname "$0")" && exec python -m unittest discover -s tests -t . "$@"
