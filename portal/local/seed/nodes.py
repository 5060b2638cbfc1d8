"""The sample university's owned nodes and leases, all made up."""

import random
from datetime import timedelta
from decimal import Decimal
from functools import partial

from django.utils import timezone

from portal.local import nodes
from portal.local.seed.workloads import pod
from portal.local.site import eventually
from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError, Kubernetes
from tenants.clusters.labels import GUEST, Object
from tenants.clusters.models import Cluster
from tenants.nodes import leases
from tenants.nodes.models import Decision, Lease, NodeDay
from tenants.nodes.ownership import change_nodes
from tenants.nodes.placement import HELD_ONLY
from tenants.org import queries
from tenants.org.access import SYSTEM
from tenants.org.models import AuditEntry, Notification, Tenant
from tenants.quota.actions import set_quota

# Not Vision Lab's: it keeps its 5 CPUs, so that there is a refusal to try.
BOUGHT = {
    "astro-1": ("Astrophysics", 32, "192Gi", 4),
    "astro-2": ("Astrophysics", 32, "192Gi", 4),
    "genomics-1": ("Genomics", 48, "384Gi", 0),
    "robotics-1": ("Robotics", 16, "128Gi", 2),
}
HELD_WORK = [
    ("sky-survey", "stack-1", "12", "64Gi"),
    ("folding", "predict-1", "12", "64Gi"),
    ("folding", "predict-2", "8", "48Gi"),
    ("sequencing", "assemble-1", "20", "160Gi"),
]


def plant(cluster: Cluster, admin: Kubernetes) -> None:
    tenants, now = {tenant.name: tenant for tenant in Tenant.objects.all()}, timezone.now()
    for name, (_, cpu, memory, gpus) in BOUGHT.items():
        admin.create(adapter.NODE, nodes.node(name, cpu, memory, gpus))
    eventually(lambda: cluster.nodes.filter(name__in=BOUGHT).count() == len(BOUGHT))
    owned = {node.name: node for node in cluster.nodes.filter(name__in=BOUGHT)}
    for number, (name, node) in enumerate(owned.items(), 101):
        facts = {
            "asset_tag": f"SAMPLE-{number}",
            "warranty_until": (now + timedelta(days=900)).date(),
            "admin_labels": {"rack": f"r{number % 2 + 1}"},
        }
        change_nodes(actor=SYSTEM, nodes=[node], override=True, owner=tenants[BOUGHT[name][0]], **facts)
    change_nodes(actor=SYSTEM, nodes=[owned["genomics-1"]], lend_when_idle=True)
    offer = {"offered": True, "offer_note": "Free between observing runs.", "price_per_hour": Decimal("0.8")}
    change_nodes(actor=SYSTEM, nodes=[owned["astro-1"], owned["astro-2"]], override=False, **offer)
    set_quota(actor=SYSTEM, tenant=queries.root(), cluster=cluster, quota={"cpu": {"limit": 64}}, priority_class=GUEST)

    def ask(node: str, borrower: str, from_day: int, to_day: int, reason: str) -> Lease:
        return leases.ask(
            actor=SYSTEM,
            nodes=[owned[node]],
            borrower=tenants[borrower],
            starts_at=timezone.now() + timedelta(days=from_day),
            ends_at=now + timedelta(days=to_day),
            price_per_hour=Decimal(0),
            reason=f"Sample lease: {reason}",
        )

    past = ask("astro-1", "Chemistry", 0, 1, "a week of simulations.")
    start, end = now - timedelta(days=19), now - timedelta(days=12)
    dates = {"starts_at": start, "started_at": start, "ends_at": end, "ended_at": end}
    Lease.objects.filter(pk=past.pk).update(decision=Decision.APPROVED, **dates)
    AuditEntry.objects.filter(subject=str(past)).update(at=start - timedelta(days=2))
    AuditEntry.objects.bulk_create(
        AuditEntry(at=at, actor=str(SYSTEM), action=f"lease.{step}", tenant=side, subject=str(past))
        for step, at in (("approved", start - timedelta(days=1)), ("started", start), ("ended", end))
        for side in (past.lender, past.borrower)
    )
    Notification.objects.filter(link=f"/leases/{past.pk}/").delete()
    leases.approve(actor=SYSTEM, lease=ask("astro-2", "Protein Folding", 0, 9, "a structure prediction contest."))
    leases.approve(actor=SYSTEM, lease=ask("robotics-1", "Vision Lab", 6, 13, "training before a deadline."))
    ask("astro-1", "Fluid Dynamics", 3, 17, "a larger mesh than fits the shared nodes.")

    chance = random.Random(1)
    days = []
    for name, node in owned.items():
        for ago in range(1, 31):
            own = chance.uniform(4, 20)
            borrowed = name == "astro-1" and 12 < ago <= 19
            guest = chance.uniform(0, 24 - own) if name == "genomics-1" else 0
            hours = {"borrower" if borrowed else "owner": own, "guest": guest, "idle": 24 - own - guest}
            day = timezone.localdate() - timedelta(days=ago)
            days.append(NodeDay(node=node, day=day, **{use: spent * 3600 for use, spent in hours.items()}))
    NodeDay.objects.bulk_create(days)

    def start_pod(body: Object) -> bool:
        try:
            return bool(admin.create(adapter.POD, body))
        except ClusterError:  # its namespace is still being labelled
            return False

    work = [pod("catalysis", "guest-1", "8", "16Gi", priorityClassName=GUEST)]
    for namespace, name, cores, size in HELD_WORK:
        work.append(body := pod(namespace, name, cores, size))
        body["metadata"]["labels"] = dict([HELD_ONLY])
    for body in work:
        eventually(partial(start_pod, body), pause=0.2)
