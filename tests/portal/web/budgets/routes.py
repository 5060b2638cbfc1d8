"""Rows of the table of roles by routes, for grants, rates and statements."""

ROUTES = {}


def prepare(scene):
    """Add to the scene, as attributes, what these routes aim at."""
