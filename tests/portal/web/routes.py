"""Every page route, aimed at something of Vision Lab's: who gets in, and who is told that it exists."""

from typing import NamedTuple

from django.conf import settings

from tenants.clusters import certificates

OPERATOR = {"operator"}
MOVERS = OPERATOR | {"head"}  # admins above Vision Lab
DECIDERS = MOVERS | {"dean"}
ADMINS = MOVERS | {"leader"}
READERS = DECIDERS | {"leader", "student", "viewer", "bursar"}
SEERS = READERS | {"visitor"}
EVERYONE = SEERS | {"historian", "stranger"}


class Route(NamedTuple):
    target: str  # an attribute of the scene
    allowed: set[str]
    told: set[str] = EVERYONE  # of the others, these get 403 and the rest 404
    body: object = None  # for a POST: a dict, in which "@x" is the id of scene.x, or a function of the scene
    query: str = ""
    is_button: bool = False  # it answers POST only
    is_page: bool = True  # false for a part of a page, or a file


SEARCH = "?q=i"  # matches something in every branch
CLUSTER = {"server": "https://127.0.0.1:1", "token": "new", "ca": certificates.authority(settings.TENURE_TLS_DIR)}
ROUTES = {
    "home": Route("", EVERYONE),
    "connect": Route("", EVERYONE, body={"renewing": "on"}),
    "tree": Route("", EVERYONE, query=SEARCH),
    "tenant-choices": Route("", EVERYONE, query="?find=i", is_page=False),
    "tenant": Route("vision", SEERS, SEERS),
    "tenant-branch": Route("physics", SEERS, SEERS, is_page=False),
    "tenant-usage": Route("vision", READERS, SEERS, is_page=False),
    "tenant-children": Route("vision", READERS, SEERS),
    "tenant-namespaces": Route("vision", READERS, SEERS),
    "tenant-people": Route("vision", READERS, SEERS),
    "tenant-add": Route("vision", ADMINS, SEERS, {"name": "New"}),
    "tenant-rename": Route("vision", ADMINS, SEERS, {"name": "New"}),
    "tenant-move": Route("vision", MOVERS, SEERS, {"parent": "@optics"}),
    "tenant-delete": Route("empty", ADMINS, READERS, {}),
    "tenant-quota": Route("vision", DECIDERS, SEERS, {"limit:cpu": "9"}),
    "tenant-default": Route("vision", DECIDERS | ADMINS, SEERS, {"limit:cpu": "1"}),
    "boost-end": Route("boost", DECIDERS, SEERS, {}),
    "namespaces": Route("", EVERYONE, query=SEARCH),
    "namespace": Route("vision_ns", SEERS, SEERS),
    "namespace-usage": Route("vision_ns", SEERS, SEERS, is_page=False),
    "namespace-new": Route("vision", ADMINS, SEERS, {"name": "new", "cluster": "main"}),
    "namespace-move": Route("vision_ns", ADMINS, SEERS, {"tenant": "@empty"}),
    "namespace-mode": Route("vision_ns", OPERATOR, SEERS, {"mode": "observe"}),
    "namespace-delete": Route("vision_ns", ADMINS, SEERS, {"name": "vision"}),
    "namespace-restore": Route("closed_ns", ADMINS, READERS, {}, is_button=True),
    "namespace-retry": Route("vision_ns", ADMINS, SEERS, {}, is_button=True),
    "requests": Route("", EVERYONE, query=SEARCH),
    "request-new": Route("vision", SEERS - {"viewer", "bursar"}, SEERS, {"limit:cpu": "7", "reason": "More"}),
    "request-price": Route("vision", SEERS - {"viewer", "bursar"}, SEERS, query="?limit:cpu=7", is_page=False),
    "request": Route("asked", READERS, READERS),
    "request-approve": Route("asked", DECIDERS, READERS, {"limit:cpu": "8"}),
    "request-deny": Route("asked", DECIDERS, READERS, {"answer": "No"}),
    "request-pass-up": Route("asked", DECIDERS, READERS, {}),
    "request-withdraw": Route("asked", ADMINS | {"student"}, READERS, {}),
    "role-new": Route("vision", ADMINS, SEERS, {"email": "new@example.edu", "role": "admin"}),
    "role-change": Route("role", ADMINS, READERS, {"role": "admin"}),
    "role-remove": Route("role", ADMINS | {"student"}, READERS, {}),
    "group-map": Route("vision", ADMINS, SEERS, {"group": "all", "role": "admin"}),
    "group-unmap": Route("mapping", ADMINS, READERS, {}),
    "people": Route("", EVERYONE, query=SEARCH),
    "person": Route("student", READERS, READERS),
    "person-offboard": Route("student", ADMINS, READERS, {"under": "@vision"}),
    "person-operator": Route("student", OPERATOR, body={"is_operator": "on"}),
    "person-reinstate": Route("departed", OPERATOR, body={}, is_button=True),
    "tokens": Route("", EVERYONE),
    "token-new": Route("", EVERYONE, body={"name": "new"}),
    "token-revoke": Route("token", OPERATOR | {"student"}, set(), {}),
    "notifications": Route("", EVERYONE),
    "notifications-read": Route("", EVERYONE, body={}, is_button=True),
    "notification": Route("note", {"student"}, set(), {}, is_button=True),
    "audit": Route("", EVERYONE, query=SEARCH),
    "operations": Route("", OPERATOR),
    "operations-alerts": Route("", OPERATOR, is_page=False),
    "cluster-manifest": Route("", OPERATOR, is_page=False),
    "cluster-new": Route("", OPERATOR, body=CLUSTER | {"name": "second"}),
    "cluster-change": Route("cluster", OPERATOR, body=CLUSTER),
    "cluster-retry": Route("cluster", OPERATOR, body={}, is_button=True),
    "personal-tenants": Route("", OPERATOR, body={"parent": "@empty"}),
}
