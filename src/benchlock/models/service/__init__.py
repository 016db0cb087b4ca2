"""A deployed service as a model: the templates of its requests, and its codec."""
