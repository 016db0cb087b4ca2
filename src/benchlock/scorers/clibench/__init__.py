"""The scorer of cli-bench suites."""
