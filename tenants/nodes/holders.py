"""Who holds each node now, who did in the past, and the quota that comes with holding."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from tenants.clusters.models import Cluster
from tenants.nodes import rules
from tenants.nodes.models import Holding, Lease, Node
from tenants.org.models import Tenant
from tenants.org.pushes import needs_push
from tenants.quota.models import Allocation, Source

_FROM_NODES = (Source.NODE, Source.LEASE_IN, Source.LEASE_OUT, Source.BELOW)


class Span(NamedTuple):
    start: datetime
    end: datetime | None
    holder_id: int


def spans(cluster: Cluster, start: datetime, end: datetime) -> dict[str, list[Span]]:
    """The holdings that overlap the interval, by node name, in order."""
    rows = Holding.objects.filter(Q(ends_at=None) | Q(ends_at__gt=start), node__cluster=cluster, starts_at__lt=end)
    found = defaultdict(list)
    for name, *span in rows.order_by("starts_at").values_list("node__name", "starts_at", "ends_at", "holder_id"):
        found[name].append(Span._make(span))
    return dict(found)


def live_leases(nodes: Collection[Node]) -> dict[int, list[Lease]]:
    """By node id, in order."""
    links = Lease.nodes.through.objects.filter(
        node__in=[node.pk for node in nodes if node.owner_id], lease__in=Lease.objects.live()
    )
    found = defaultdict(list)
    for link in links.select_related("lease__borrower", "lease__lender").order_by("lease__starts_at"):
        found[link.node_id].append(link.lease)
    return found


def phases(
    nodes: Collection[Node], now: datetime, leases: dict[int, list[Lease]] | None = None
) -> dict[int, rules.Phase]:
    leases = live_leases(nodes) if leases is None else leases
    return {
        node.pk: rules.phase(node.owner_id, node.lend_when_idle, (lease.terms for lease in leases[node.pk]), now)
        for node in nodes
    }


def want_look(nodes: Collection[Node]) -> None:
    """After a decision about these nodes: have the ledger and then the cluster follow."""
    needs_push()
    now = timezone.now()
    Node.objects.filter(pk__in=[node.pk for node in nodes]).update(due_at=now, changed_at=now)


def hand_to(nodes: Collection[Node], holder_id: int | None, now: datetime) -> None:
    """Record a change of holder. The caller holds the lock, and calls `restate` once its changes are stored."""
    Holding.objects.filter(node__in=nodes, ends_at=None).update(ends_at=now)
    if holder_id:
        Holding.objects.bulk_create(Holding(node=node, holder_id=holder_id, starts_at=now) for node in nodes)


def capacity(nodes: Collection[Node]) -> Counter[str]:
    """A node that the cluster no longer has brings nothing."""
    return sum((Counter(node.allocatable) for node in nodes if node.present), Counter())


def _named(nodes: Collection[Node]) -> str:
    names = sorted(node.name[:50] for node in nodes if node.present)
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")


def _stakes(cluster: Cluster) -> Iterator[tuple[Tenant, str, str, dict[str, int]]]:
    owned = defaultdict(list)
    for node in cluster.nodes.exclude(owner=None).select_related("owner").defer("own_labels"):
        owned[node.owner].append(node)
    for owner, nodes in owned.items():
        assert owner
        yield owner, Source.NODE, _named(nodes), capacity(nodes)
    running = cluster.leases.all().live().exclude(started_at=None).select_related("lender", "borrower")
    for lease in running.prefetch_related("nodes"):
        assert lease.lender and lease.borrower
        note, amounts = f"{_named(lease.nodes.all())}, by {lease}", capacity(lease.nodes.all())
        yield lease.borrower, Source.LEASE_IN, note, amounts
        yield lease.lender, Source.LEASE_OUT, note, {resource: -amount for resource, amount in amounts.items()}


def restate(cluster: Cluster) -> None:
    """Make the allocations that come from nodes match who holds what. The caller holds the lock.

    Ancestors get one sum, with no names: everyone below them can read it.
    """
    wanted: Counter[tuple[int, str, str, str]] = Counter()
    for tenant, source, note, amounts in _stakes(cluster):
        for resource, amount in amounts.items():
            wanted[tenant.pk, source, note, resource] += amount
            for above in tenant.lineage[:-1]:
                wanted[above, Source.BELOW, "", resource] += amount
    stale = []
    for row in Allocation.objects.filter(cluster=cluster, source__in=_FROM_NODES):
        if wanted[key := (row.tenant_id, row.source, row.note, row.resource)] == row.limit:
            del wanted[key]
        else:
            stale.append(row.pk)
    Allocation.objects.filter(pk__in=stale).delete()
    fresh = Allocation.objects.bulk_create(
        Allocation(tenant_id=pk, cluster=cluster, source=source, note=note, resource=resource, limit=n, guarantee=n)
        for (pk, source, note, resource), n in wanted.items()
        if n
    )
    if stale or fresh:
        needs_push()
