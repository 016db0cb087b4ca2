#!/bin/bash
exec python -I /solution/play.py "${1:-oracle}"
