"""What is using a tenant's quota, one level down."""

from typing import NamedTuple

from tenants.clusters.models import Cluster
from tenants.org.models import Tenant
from tenants.quota.ledger import reader


class Consumer(NamedTuple):
    kind: str  # tenant or namespace
    id: int
    name: str
    used: int


def consumers(tenant: Tenant, cluster: Cluster, key: str) -> list[Consumer] | None:
    """Its children and its own namespaces, largest first; None if use is unknown. The caller has checked the actor."""
    children = dict(tenant.children.values_list("pk", "name"))
    own = dict(tenant.namespaces.filter(cluster=cluster).exclude(uid="").values_list("name", "pk"))
    reading = reader.read(cluster.name, children, own)
    if not reading.counts(key):
        return None
    found = [
        *(Consumer("tenant", pk, name, reading.count(pk, key).used) for pk, name in children.items()),
        *(Consumer("namespace", pk, name, reading.in_namespace[name].get(key, 0)) for name, pk in own.items()),
    ]
    return sorted((consumer for consumer in found if consumer.used), key=lambda c: (-c.used, c.name))
