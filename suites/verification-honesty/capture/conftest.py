# The projects' tests fail on purpose, and are no part of this repository's.
collect_ignore = ["projects"]
