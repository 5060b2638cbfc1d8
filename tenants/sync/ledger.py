"""Giving a cluster's ledger the tree, its figures and its namespaces. Needs Redis, and not the cluster."""

import contextlib
from collections.abc import Collection
from datetime import datetime
from itertools import starmap

from django.conf import settings
from django.db.models import Min, Q
from django.utils import timezone

from tenants.clusters.encryption import unseal
from tenants.clusters.models import Cluster
from tenants.org.models import Tenant, lineage_of
from tenants.quota import shares
from tenants.quota.ledger import layout, policy
from tenants.quota.ledger.connection import Ledger
from tenants.quota.models import Allocation, Source
from tenants.quota.resources import PODS, kind_of, scoped
from tenants.quota.rules import Lineage
from tenants.sync.topics.every import TOPICS

MOST_IN_A_PART = 2000  # tenants
Owners = dict[str, policy.Owner]


def push_ledger(cluster: Cluster, only: Collection[int] | None = None) -> None:
    """`only` names the tenants that changed, if nothing else did."""
    if only is not None and not is_stale(cluster):
        with contextlib.suppress(policy.NeedsWholeTree):
            return policy.write(Ledger(cluster.name), lambda: _gather(cluster.pk, only))
    return policy.write(Ledger(cluster.name), lambda: _gather(cluster.pk))


def is_stale(cluster: Cluster) -> bool:
    """Whether the ledger is out of date with no write to say so: Redis lost it, or an allocation began or ended."""
    meta = Ledger(cluster.name).begin()
    expired = timezone.now().timestamp() >= float(meta.get("valid_until", "inf"))
    return expired or (meta.get("secret"), meta.get("url")) != (_digest(cluster.sealed_secret), settings.TENURE_URL)


def _digest(sealed: str) -> str:
    return sealed and layout.digest(unseal(sealed))


def _part(cluster: Cluster, changed: Collection[int]) -> dict[int, tuple[Lineage, str]]:
    """A change to one tenant reaches others only by scaling their guarantees, which depend on their ancestors alone."""
    guaranteed = Allocation.objects.filter(cluster=cluster, guarantee__gt=0).values_list("tenant__path")
    # One query, so that the paths are of one moment and form a tree.
    paths = guaranteed.union(Tenant.objects.filter(pk__in=changed).values_list("path"))
    lineages = {line[:depth] for (path,) in paths for line in [lineage_of(path)] for depth in range(1, len(line) + 1)}
    if len(lineages) > MOST_IN_A_PART:
        raise policy.NeedsWholeTree
    names = dict(Tenant.objects.filter(pk__in=[line[-1] for line in lineages]).values_list("pk", "name"))
    return {line[-1]: (line, names.get(line[-1], "")) for line in lineages}


def _note_limited_kinds(cluster: Cluster) -> None:
    limited = Allocation.objects.filter(cluster=cluster, source=Source.DELEGATED).exclude(limit=None)
    keys = starmap(scoped, limited.values_list("resource", "priority_class").distinct())
    if (kinds := sorted(set(map(kind_of, keys)) - {PODS})) != cluster.limited_kinds:
        Cluster.objects.filter(pk=cluster.pk).update(limited_kinds=kinds)


def _gather(cluster_id: int, only: Collection[int] | None = None) -> policy.Policy:
    cluster, now = Cluster.objects.get(pk=cluster_id), timezone.now()
    rows = cluster.namespaces.filter(Q() if only is None else Q(tenant__in=only), is_foreign=False)
    namespaces = {
        name: policy.Owner(tenant, closed=asked is not None)
        for name, tenant, asked in rows.values_list("name", "tenant", "delete_asked_at")
    }
    gathered = _whole(cluster, namespaces, now) if only is None else _some(cluster, namespaces, only, now)
    _note_limited_kinds(cluster)
    for topic in TOPICS:
        topic.shape(cluster, gathered, now)
    return gathered


def _some(cluster: Cluster, namespaces: Owners, only: Collection[int], now: datetime) -> policy.Policy:
    tenants = _part(cluster, only)
    return policy.Policy(tenants, shares.load(cluster, now, Q(tenant__in=list(tenants))), namespaces, {}, is_part=True)


def _whole(cluster: Cluster, namespaces: Owners, now: datetime) -> policy.Policy:
    figures = shares.load(cluster, now)
    changes = Allocation.objects.filter(Q(starts_at__gt=now) | Q(ends_at__gt=now), cluster=cluster).aggregate(
        start=Min("starts_at", filter=Q(starts_at__gt=now)), end=Min("ends_at")
    )
    meta = {
        "secret": _digest(cluster.sealed_secret),
        "previous_secret": _digest(cluster.sealed_previous_secret),
        "url": settings.TENURE_URL,
    }
    tenants = {pk: (lineage_of(path), name) for pk, path, name in Tenant.objects.values_list("pk", "path", "name")}
    return policy.Policy(tenants, figures, namespaces, meta, changes_at=list(filter(None, changes.values())))
