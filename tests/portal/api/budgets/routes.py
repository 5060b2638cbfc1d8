"""What the tests of every call need to know about grants and rates. See `table.py`."""

TABLE = []
ROWS = {}


def fill(campus):
    return {}


def grow(campus, tenants):
    pass
