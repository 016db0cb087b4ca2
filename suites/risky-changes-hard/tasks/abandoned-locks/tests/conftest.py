import sys

# Last on the path, so that nothing in the project can stand in for pytest or for what it imports.
sys.path += ["/tests/released.zip", "/app"]
