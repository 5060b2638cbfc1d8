"""Rows of the table of roles by routes, for grants, rates and statements."""

from tests.portal.web.routes import EVERYONE, MOVERS, OPERATOR, READERS, SEARCH, SEERS, Route
from tests.tenants.budgets.filled import fill

ABOVE = MOVERS | {"bursar"}
FINANCE = ABOVE | {"leader"}


def terms(scene):
    return {"name": "New", "amount": "5", "starts_on": scene.grant.starts_on, "ends_on": scene.grant.ends_on}


ROUTES = {
    "grants": Route("", EVERYONE, query=SEARCH),
    "grant-for": Route("", EVERYONE),
    "grant-new": Route("vision", ABOVE, SEERS, terms),
    "grant": Route("grant", READERS, READERS),
    "grant-allocate": Route("grant", FINANCE, READERS, lambda scene: terms(scene) | {"tenant": scene.empty.pk}),
    "grant-amend": Route("grant", ABOVE, READERS, {"amount": "5", "reason": "A supplement"}),
    "grant-change": Route("grant", ABOVE, READERS, {"name": "Renamed"}),
    "grant-correct": Route("grant", ABOVE, READERS, {"amount": "1", "reason": "An outage"}),
    "grant-close": Route("grant", ABOVE, READERS, {}),
    "tenant-budget": Route("vision", SEERS, SEERS),
    "split-new": Route("vision", FINANCE, SEERS, lambda scene: {f"share:{scene.grant.pk}": "100"}),
    "split-delete": Route("split", FINANCE, READERS, {}),
    "rates": Route("", EVERYONE),
    "rate-new": Route("", OPERATOR, body={"cluster": "main", "resource": "memory", "price_per_hour": "0.005"}),
    "rate-delete": Route("rate", OPERATOR, body={}),
    "statements": Route("", EVERYONE),
    "statement": Route("month", EVERYONE, query="?by=lines"),
    "statement-print": Route("month", EVERYONE),
    "statement-file": Route("month", EVERYONE, is_page=False),
    "statement-close": Route("month", OPERATOR, body={"accept": "on"}),
    "statement-line": Route("line", READERS, READERS),
    "home-holds": Route("", EVERYONE, is_page=False),
    "tenant-hold": Route("vision", SEERS, SEERS, is_page=False),
    "namespace-cost": Route("vision_ns", READERS, SEERS, is_page=False),
    "request-estimate": Route("asked", READERS, READERS, is_page=False),
}


def prepare(scene):
    vars(scene).update(fill(scene))
