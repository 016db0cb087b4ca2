"""Suites: turning a benchmark's files into scenarios and a method of scoring."""
