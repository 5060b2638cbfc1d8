"""Where tenants stand: their figures, from the database, beside their use, from the ledger."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial

from django.db.models import F, FloatField, Q, Sum
from django.db.models.functions import Cast
from django.utils import timezone

from tenants.clusters.labels import GUEST
from tenants.clusters.models import Cluster, Webhooks
from tenants.org.models import Tenant
from tenants.quota import rules, shares
from tenants.quota.figures import Figures
from tenants.quota.ledger import reader
from tenants.quota.ledger.reader import Reading
from tenants.quota.models import Allocation, Source
from tenants.quota.resources import PODS, in_order, kind_of, scoped, unscoped
from tenants.quota.rules import Share, Shares

ALWAYS_SHOWN = ("cpu", "memory")


@dataclass(slots=True)
class Standing:
    """One tenant's position in one resource. A limit of None is unset; a use of None is unknown just now."""

    key: str  # the resource, with `@class` if it is scoped
    limit: int | None  # all sources together
    guarantee: int | None  # None only at a root with no limit
    effective_limit: int | None  # the least from here to the root
    effective_guarantee: int | None
    used: int | None  # by the whole subtree, with reservations
    available: int | None  # the most admissible now; None if unbounded or unknown
    limited_by: int | None  # the tenant whose limit binds
    enforced: bool
    allocations: list[Allocation]  # in force or still to come
    _children: Callable[[], tuple[int, int]]

    @property
    def children_limits(self) -> int:
        """Delegated onwards."""
        return self._children()[0]

    @property
    def children_guarantees(self) -> int:
        return self._children()[1]

    @property
    def resource(self) -> str:
        return unscoped(self.key)[0]

    @property
    def priority_class(self) -> str:
        return unscoped(self.key)[1]

    @property
    def oversubscribed(self) -> bool:
        return self.effective_limit is not None and self.children_limits > self.effective_limit


Standings = dict[int, dict[str, Standing]]  # by tenant and resource key
_Listed = dict[int, dict[str, list[Allocation]]]


def standings(tenants: Collection[Tenant], cluster: Cluster, keys: Collection[str] | None = None) -> Standings:
    """The caller has checked who may see them.

    Without `keys`: whatever is limited at or above each tenant, or used by it, in every priority class.
    """
    return on_clusters(tenants, [cluster], keys)[cluster]


def on_clusters(
    tenants: Collection[Tenant], clusters: Collection[Cluster], keys: Collection[str] | None = None
) -> dict[Cluster, Standings]:
    """One query, one more once any sum over children is read, and a call to Redis for each cluster."""
    now = timezone.now()
    paths = {pk: tenant.lineage[:depth] for tenant in tenants for depth, pk in enumerate(tenant.lineage, 1)}
    rows = Allocation.objects.filter(Q(ends_at=None) | Q(ends_at__gt=now), cluster__in=clusters, tenant__in=paths)
    if keys is not None:
        rows = rows.filter(resource__in={unscoped(key)[0] for key in keys})
    listed: dict[int, _Listed] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    in_force = defaultdict(list)
    for row in rows.order_by("pk"):
        listed[row.cluster_id][row.tenant_id][row.key].append(row)
        if row.starts_at is None or row.starts_at <= now:
            in_force[row.cluster_id].append((paths[row.tenant_id], row.key, row.source, row.limit, row.guarantee))
    sums = cache(partial(_children, tenants, clusters, now))

    def below(*place: int | str) -> tuple[int, int]:
        return sums().get(place, (0, 0))

    result: dict[Cluster, Standings] = {cluster: {} for cluster in clusters}
    for cluster, found in result.items():
        figures, reading = shares.add_up(in_force[cluster.pk]), reader.read(cluster.name, paths)
        here = listed[cluster.pk]
        for tenant in tenants:
            pk, lineage = tenant.pk, tenant.lineage
            found[pk] = {
                key: _standing(
                    key, lineage, figures[key], reading, cluster, partial(below, cluster.pk, pk, key), here[pk][key]
                )
                for key in sorted(keys or _worth_showing(lineage, here, reading), key=in_order)
            }
    _wait_for_guest_labels(result)
    return result


def _wait_for_guest_labels(result: dict[Cluster, Standings]) -> None:
    """Quota for guests is of no use until the namespaces under it are labelled for steering."""
    guests = [
        (cluster, each)
        for cluster, found in result.items()
        for own in found.values()
        for each in own.values()
        if each.enforced and each.priority_class == GUEST
    ]
    if guests:
        waiting = Cluster.objects.filter(namespaces__pushed__lt=F("namespaces__wanted"), namespaces__retry_at=None)
        behind = set(waiting.values_list("pk", flat=True).distinct())
        for cluster, standing in guests:
            standing.enforced = cluster.pk not in behind


def _worth_showing(lineage: rules.Lineage, listed: _Listed, reading: Reading) -> set[str]:
    # A node brings figures for pods, scratch space and huge pages too, which say little unless someone limits them.
    limited = (
        key
        for pk in lineage
        for key, rows in listed[pk].items()
        if any(row.source in (Source.DELEGATED, Source.BOOST) or "/" in key for row in rows)
    )
    used = (key for key in reading.used.get(lineage[-1], ()) if "@" not in key and key != "count/pods")
    return {*ALWAYS_SHOWN, *limited, *used}


def _children(
    tenants: Collection[Tenant], clusters: Collection[Cluster], now: datetime
) -> dict[tuple[int | str, ...], tuple[int, int]]:
    """Their limits and guarantees, by cluster, parent and resource key."""
    rows = Allocation.objects.in_force(now).filter(cluster__in=clusters, tenant__parent__in=[t.pk for t in tenants])
    # As floats, exact to 2^53, because SQLite makes an error of an integer sum that overflows.
    sums = rows.values_list("cluster", "tenant__parent", "resource", "priority_class").annotate(
        limits=Sum(Cast("limit", FloatField()), default=0), guarantees=Sum(Cast("guarantee", FloatField()))
    )
    return {(at, pk, scoped(name, scope)): (int(limits), int(held)) for at, pk, name, scope, limits, held in sums}


def _standing(
    key: str,
    lineage: rules.Lineage,
    figures: Shares,
    reading: Reading,
    cluster: Cluster,
    children: Callable[[], tuple[int, int]],
    allocations: list[Allocation],
) -> Standing:
    kind, counted = kind_of(key), reading.counts(key)
    current, chain = True, {}
    for depth, pk in enumerate(lineage, 1):
        share = figures.get(pk) or Share(lineage[:depth])
        record = reading.records.get(pk)
        if record and record["promised"].get(key, 0) == share.guarantee:
            # Scaling a guarantee takes its siblings' too, and the ledger has done that already.
            share = share._replace(guarantee=record["guarantees"].get(key, 0))
            parent = str(lineage[depth - 2]) if depth > 1 else None
            current = current and record["limits"].get(key) == share.limit and record.get("parent") == parent
        else:
            current = False
        chain[pk] = share
    room = rules.room(lineage, chain, {pk: reading.count(pk, key) for pk in lineage} if counted else {})
    limit = rules.ceiling(lineage, chain)
    intercepted = kind == PODS or kind in cluster.intercepted_kinds or limit is None
    return Standing(
        key=key,
        limit=chain[lineage[-1]].limit,
        guarantee=rules.guarantee_of(lineage, figures),
        effective_limit=limit,
        effective_guarantee=rules.guarantee_of(lineage, chain),
        used=reading.count(lineage[-1], key).used if counted else None,
        available=room[0] if room and counted else None,
        limited_by=room[1] if room else None,
        enforced=current and counted and intercepted and cluster.webhooks == Webhooks.ENFORCING,
        allocations=allocations,
        _children=children,
    )


def child_default(tenant: Tenant, cluster: Cluster) -> Figures:
    rows = tenant.child_defaults.filter(cluster=cluster)
    return {row.resource: {"limit": row.limit, "guarantee": row.guarantee} for row in rows}


def unlimited_scarce(tenant: Tenant, clusters: Collection[Cluster]) -> list[tuple[Cluster, str]]:
    """Scarce things that a cluster has and that nothing at or above this tenant limits."""
    rows = Allocation.objects.filter(tenant__in=tenant.lineage, source=Source.DELEGATED, priority_class="")
    wanted = [(cluster, resource) for cluster in clusters for resource in cluster.scarce]
    limited = set(rows.exclude(limit=None).values_list("cluster", "resource"))
    return [(cluster, resource) for cluster, resource in wanted if (cluster.pk, resource) not in limited]
