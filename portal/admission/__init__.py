"""The webhook that API servers call: a bare ASGI app that touches Redis and nothing else."""
