"""Giving a cluster's ledger the tree, its figures and its namespaces. Needs Redis, and not the cluster."""

from django.conf import settings
from django.db.models import Min, Q
from django.utils import timezone

from tenants.clusters.encryption import unseal
from tenants.clusters.models import Cluster
from tenants.org.models import Tenant, lineage_of
from tenants.quota import shares
from tenants.quota.ledger import layout, policy
from tenants.quota.ledger.connection import Ledger
from tenants.quota.models import Allocation
from tenants.quota.resources import PODS, kind_of
from tenants.sync.topics.every import TOPICS


def push_ledger(cluster: Cluster) -> None:
    policy.write(Ledger(cluster.name), lambda: _gather(cluster.pk))


def is_stale(cluster: Cluster) -> bool:
    """Whether the ledger is out of date with no write to say so: Redis lost it, or an allocation began or ended."""
    meta = Ledger(cluster.name).begin()
    expired = timezone.now().timestamp() >= float(meta.get("valid_until", "inf"))
    return expired or (meta.get("secret"), meta.get("url")) != (_digest(cluster.sealed_secret), settings.TENURE_URL)


def _digest(sealed: str) -> str:
    return sealed and layout.digest(unseal(sealed))


def _gather(cluster_id: int) -> policy.Policy:
    cluster, now = Cluster.objects.get(pk=cluster_id), timezone.now()
    rows = cluster.namespaces.filter(is_foreign=False).values_list("name", "tenant", "delete_asked_at")
    namespaces = {name: policy.Owner(tenant, closed=asked is not None) for name, tenant, asked in rows}
    figures = shares.load(cluster, now)
    changes = Allocation.objects.filter(Q(starts_at__gt=now) | Q(ends_at__gt=now), cluster=cluster).aggregate(
        start=Min("starts_at", filter=Q(starts_at__gt=now)), end=Min("ends_at")
    )
    limited = {kind_of(key) for key, held in figures.items() if any(s.limit is not None for s in held.values())}
    if (kinds := sorted(limited - {PODS})) != cluster.limited_kinds:
        Cluster.objects.filter(pk=cluster_id).update(limited_kinds=kinds)
    meta = {
        "secret": _digest(cluster.sealed_secret),
        "previous_secret": _digest(cluster.sealed_previous_secret),
        "url": settings.TENURE_URL,
    }
    tenants = {pk: (lineage_of(path), name) for pk, path, name in Tenant.objects.values_list("pk", "path", "name")}
    gathered = policy.Policy(tenants, figures, namespaces, meta, changes_at=list(filter(None, changes.values())))
    for topic in TOPICS:
        topic.shape(cluster, gathered, now)
    return gathered
