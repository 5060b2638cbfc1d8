"""An organisation of a standard size with no cluster behind it. Import it once Django is set up."""

import random

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from benchmarks.rig import bodies
from portal.local.processes import LOOPBACK, free_port
from portal.local.seed import generated
from portal.local.seed.generated import SIZES
from tenants.clusters import certificates
from tenants.clusters.actions import register_cluster
from tenants.clusters.models import Cluster, Webhooks
from tenants.namespaces.models import Namespace, Refusal, State
from tenants.nodes import holders
from tenants.nodes.models import Node
from tenants.org.access import SYSTEM
from tenants.org.models import AuditEntry, Membership, Role, User
from tenants.quota.ledger.connection import Ledger
from tenants.quota.ledger.counter import Counter, present
from tenants.quota.models import QuotaRequest, RequestState
from tenants.quota.resources import CLAIMS, PODS, SERVICES
from tenants.sync.ledger import push_ledger

__all__ = ["SIZES", "bring_to_life", "plant", "start_afresh"]


def _analyse() -> None:
    """What autovacuum would do within a minute."""
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def start_afresh(name: str) -> Cluster:
    """Empty the database, and register one cluster."""
    call_command("flush", interactive=False, verbosity=0)
    credentials = {"server": f"https://{LOOPBACK}:{free_port()}", "ca": certificates.authority(settings.TENURE_TLS_DIR)}
    return register_cluster(actor=SYSTEM, name=name, token="unused", **credentials)


def plant(size: str) -> Cluster:
    """In place of whatever the database held, on a cluster named after the size, with its ledger ready."""
    cluster = start_afresh(size)
    generated.plant(cluster, SIZES[size])
    Cluster.objects.update(webhooks=Webhooks.ENFORCING)
    cluster.namespaces.update(state=State.READY, uid="uid", pushed=1)
    _analyse()
    push_ledger(cluster)
    for kind in (PODS, CLAIMS, SERVICES):
        Counter(Ledger(size)).finish_recount(kind, set())
    return Cluster.objects.get()


def bring_to_life(cluster: Cluster) -> tuple[User, User, Namespace, dict[str, object]]:
    """Add what use leaves behind, in proportion. Gives an operator, a student, their namespace, and ids by route."""
    namespaces, now = list(cluster.namespaces.select_related("tenant")), timezone.now()
    scale, chance = len(namespaces) // 2000, random.Random(1)
    members = list(Membership.objects.filter(role=Role.MEMBER).select_related("user", "tenant"))
    student = members[0]
    own = next(row for row in namespaces if row.tenant_id == student.tenant_id)
    counter = Counter(Ledger(cluster.name))
    pods = (bodies.pod((own if n < 5 else chance.choice(namespaces)).name, n) for n in range(5000 * scale))
    versioned = (pod | {"metadata": pod["metadata"] | {"resourceVersion": "1"}} for pod in pods)
    counter.settle(PODS, (present(PODS, pod, 0) for pod in versioned))
    asked = QuotaRequest.objects.bulk_create(
        QuotaRequest(
            tenant=member.tenant,
            cluster=cluster,
            requester=member.user,
            quota={"cpu": {"limit": 100_000}},
            reason="Sample request.",
            state=RequestState.OPEN if number % 10 == 0 else RequestState.DENIED,
        )
        for number, member in enumerate(members[: 500 * scale])
    )
    Refusal.objects.bulk_create(
        Refusal(
            namespace=row, kind=PODS, name="web", message="Sample refusal.", level=row.tenant, enforced=True, at=now
        )
        for row in [*namespaces[::4], own]
    )
    AuditEntry.objects.bulk_create(
        AuditEntry(tenant=row.tenant, actor="Tenure", action="namespace.created", subject=row.name)
        for row in namespaces * 5
    )
    nodes = Node.objects.bulk_create(
        Node(cluster=cluster, name=f"node-{n}", ready=True, allocatable={"cpu": 64_000, "memory": 2**38})
        for n in range(100 * scale)
    )
    for node, row in zip(nodes[::4], [own, *namespaces], strict=False):
        Node.objects.filter(pk=node.pk).update(owner=row.tenant, offered=True)
    holders.restate(cluster)
    push_ledger(cluster)
    _analyse()
    operator = User.objects.create_superuser("operator@example.edu")
    return operator, student.user, own, {"requests": asked[0].pk, "nodes": nodes[0].pk}
