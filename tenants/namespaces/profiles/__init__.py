"""Profiles: what an operator lets a subtree's namespaces have in place of the standard."""
