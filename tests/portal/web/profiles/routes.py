"""Rows of the table of roles by routes, for namespace profiles and adoption."""

ROUTES = {}


def prepare(scene):
    """Add to the scene, as attributes, what these routes aim at."""
