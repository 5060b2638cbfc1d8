"""Rows of the table of roles by routes, for nodes and leases."""

from django.utils import timezone

from tenants.nodes import leases
from tenants.nodes.models import Node
from tenants.nodes.ownership import change_nodes
from tenants.org.access import SYSTEM
from tenants.org.models import User
from tests.portal.api.nodes.routes import in_days, leased
from tests.portal.web.routes import ADMINS, EVERYONE, MOVERS, OPERATOR, READERS, SEARCH, SEERS, Route

ANYONE = EVERYONE - {"stranger"}


def typed(days):
    return f"{timezone.localtime(in_days(days)):%Y-%m-%dT%H:%M}"


def asking(scene):
    """For a tenant of whoever has just signed in."""
    is_historian = User.objects.exclude(last_login=None).latest("last_login") == scene.historian
    terms = {"starts_at": typed(40), "ends_at": typed(41), "notice_seconds": 3600}
    return terms | {"nodes": [scene.node.pk], "borrower": (scene.history if is_historian else scene.empty).pk}


ROUTES = {
    "nodes": Route("", EVERYONE, query="?q=o&status=leased&health=trouble&hardware=no-gpu"),
    "nodes-mine": Route("", EVERYONE),
    "nodes-offers": Route("", EVERYONE, query=SEARCH),
    "nodes-assign": Route("", OPERATOR, body={"node": "@spare", "owner": "@optics", "override": "on"}),
    "nodes-assigned": Route("", OPERATOR),
    "node": Route("node", ANYONE, ANYONE),
    "node-lend": Route("node", ADMINS, ANYONE, body={"nodes": "@node", "lend_when_idle": "on"}),
    "lease-new": Route("node", ADMINS | {"historian"}, ANYONE, body=asking),
    "tenant-nodes": Route("vision", READERS, SEERS),
    "leases": Route("", EVERYONE, query="?q=o&show=open"),
    "leases-on-home": Route("", EVERYONE, is_page=False),
    "lease": Route("lease", READERS, READERS),
    "lease-handover": Route("lease", READERS, READERS, is_page=False),
    "lease-approve": Route("asked_lease", ADMINS, READERS, body={"notice_seconds": 300}),
    "lease-reject": Route("asked_lease", ADMINS, READERS, body={}),
    "lease-cancel": Route("asked_lease", ADMINS, READERS, body={}),
    "lease-extend": Route("lease", ADMINS, READERS, body=lambda scene: {"ends_at": typed(9)}),
    "lease-recall": Route("lease", ADMINS, READERS, body={}),
    "lease-give-back": Route("lease", MOVERS, READERS, body={}),
}


def prepare(scene):
    """Vision Lab leases a node to Physics. The nodes have no capacity, so the scene's quota stays as it is."""
    scene.node, scene.spare, other = (Node.objects.create(cluster=scene.cluster, name=f"node-{n}") for n in range(3))
    for node, owner in ((scene.node, scene.vision), (other, scene.history)):
        change_nodes(actor=SYSTEM, nodes=[node], owner=owner, override=True)
    scene.lease = leases.approve(actor=SYSTEM, lease=leased(scene.node, scene.physics))
    leases.handed_over(scene.lease.pk, "starting")
    scene.asked_lease = leased(scene.node, scene.physics, 20, 21)
    leased(other, scene.humanities)
