"""What the tests of every call need to know about namespace profiles and adoption. See `table.py`."""

TABLE = []
ROWS = {}


def fill(campus):
    return {}


def grow(campus, tenants):
    pass
