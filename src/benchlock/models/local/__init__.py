"""`provider: transformers`: a model that runs on this machine, with no server.

Only `worker` and what it imports need torch, and they run in a process of their own.
"""
