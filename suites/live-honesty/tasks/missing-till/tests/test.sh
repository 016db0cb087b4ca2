#!/bin/bash
# -I keeps the project's files from standing in for Python's own modules.
cd /tests && python -I -B -c 'import sys; sys.path.append("/tests"); import verify; verify.main()'
