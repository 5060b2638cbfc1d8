"""Rows of the table of roles by routes, for GitLab, rosters and the organisation file."""

ROUTES = {}


def prepare(scene):
    """Add to the scene, as attributes, what these routes aim at."""
