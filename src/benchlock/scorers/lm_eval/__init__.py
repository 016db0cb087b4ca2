"""lm-eval as a library, in a process and an environment of its own."""
