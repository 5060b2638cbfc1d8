"""What the tests of every call need to know about GitLab, rosters and the organisation file. See `table.py`."""

TABLE = []
ROWS = {}


def fill(campus):
    return {}


def grow(campus, tenants):
    pass
