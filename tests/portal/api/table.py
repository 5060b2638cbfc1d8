"""What the table of roles by routes is written with.

Each API package adds its part in `PACKAGE/routes.py`:

- `TABLE`: its calls. `$name` stands for the id of a row from `fill`, or from the fixture `ids`.
- `ROWS`: which row a path's `{id}` is, by the path's first part: `{"grants": "grant"}`.
- `fill(campus)`: makes its rows in both branches, and gives those in Science by name.
- `grow(campus, tenants)`: adds rows for these new tenants, for the count of queries.
"""

from importlib import import_module
from typing import NamedTuple

from portal.api import PACKAGES

# `reader` is an operator's read-only token. `inside` is an operator's token confined to Vision Lab, and `outside` the
# head's, confined to Optics. `kubeconfig` is the token in the student's renewing kubeconfig.
PEOPLE = {"operator", "dean", "head", "leader", "student", "viewer", "bursar", "visitor", "historian", "stranger"}
EVERYONE = PEOPLE | {"reader", "inside", "outside"}
READERS = {"operator", "reader", "dean", "head", "leader", "student", "viewer", "bursar", "inside"}
SEERS = READERS | {"visitor"}
ADMINS_ABOVE = {"operator", "head"}
ADMINS = ADMINS_ABOVE | {"leader", "inside"}
QUOTA_ADMINS_ABOVE = ADMINS_ABOVE | {"dean"}
SEE_PHYSICS = SEERS | {"outside"}
SEE_BOTH_LABS = {"operator", "reader", "dean", "head", "bursar"}
OPERATOR, OPERATORS = {"operator"}, {"operator", "reader"}
WITH_A_ROLE = PEOPLE - {"stranger"}


class Call(NamedTuple):
    """Those who `may` get `status`. Of the rest, those who `see` what it names get 403, and the others 404."""

    line: str
    may: set
    see: set = frozenset()
    body: dict | str | bytes | None = None  # text and bytes go as they are
    status: int = 200
    content_type: str = "application/json"


def packages():
    return [import_module(f"tests.portal.api.{package}.routes") for package in PACKAGES]
