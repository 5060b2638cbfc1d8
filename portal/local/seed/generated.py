"""Made-up organisations of the standard sizes, the same on every run."""

import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from django.core.management.color import no_style
from django.db import connection

from portal.local import nodes
from portal.local.seed.workloads import pod
from tenants.clusters import adapter
from tenants.clusters.adapter import Kubernetes
from tenants.clusters.models import Cluster
from tenants.namespaces.models import Namespace
from tenants.org import queries
from tenants.org.models import Membership, Role, Tenant, User
from tenants.org.pushes import needs_push
from tenants.quota.models import Allocation


class Size(NamedTuple):
    tenants: int
    depth: int
    people: int
    namespaces: int
    nodes: int
    pods: int


SIZES = {
    "campus": Size(1_000, 4, 2_000, 2_000, 100, 5_000),
    "ten-campuses": Size(10_000, 8, 20_000, 20_000, 1_000, 50_000),
}


def _tree(size: Size, chance: random.Random) -> list[list[Tenant]]:
    """By level. Each is wider than the one above by the same factor, and the last takes what is left."""
    levels, factor = [[queries.root()]], size.tenants ** (1 / (size.depth - 1)) * 0.95
    number = levels[0][0].pk
    for depth in range(1, size.depth):
        width = round(factor**depth) if depth < size.depth - 1 else size.tenants - sum(map(len, levels))
        level = []
        for _ in range(width):
            parent, number = chance.choice(levels[-1]), number + 1
            path = f"{parent.path}{number}/"
            level.append(Tenant(pk=number, parent=parent, name=f"Sample {number}", slug=f"sample-{number}", path=path))
        levels.append(Tenant.objects.bulk_create(level))
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), [Tenant]):
            cursor.execute(statement)
    return levels


def plant(cluster: Cluster, size: Size) -> Callable[[Kubernetes], None]:
    """Write the rows directly, into an empty installation. Gives the step that adds nodes and pods."""
    chance = random.Random(size.tenants)
    levels = _tree(size, chance)
    leaves, everyone = levels[-1], [tenant for level in levels[1:] for tenant in level]
    Allocation.objects.bulk_create(
        Allocation(tenant=tenant, cluster=cluster, resource=resource, limit=unit * 64 * 4 ** (size.depth - depth))
        for depth, level in enumerate(levels, 1)
        for tenant in level
        for resource, unit in (("cpu", 1000), ("memory", 2**31))
    )
    people = User.objects.bulk_create(User(email=f"sample-{n}@example.edu", password="!") for n in range(size.people))
    Membership.objects.bulk_create(
        Membership(user=user, tenant=everyone[n], role=Role.ADMIN)
        if n < len(everyone)
        else Membership(user=user, tenant=chance.choice(leaves), role=Role.MEMBER)
        for n, user in enumerate(people)
    )
    names = [f"sample-{n}" for n in range(size.namespaces)]
    Namespace.objects.bulk_create(
        Namespace(tenant=leaves[n % len(leaves)], cluster=cluster, name=name) for n, name in enumerate(names)
    )
    needs_push()
    pods = [
        pod(
            chance.choice(names), f"work-{n}", chance.choice(["250m", "500m", "1"]), nodeName=f"sample-{n % size.nodes}"
        )
        for n in range(size.pods)
    ]

    def fill(admin: Kubernetes) -> None:
        with ThreadPoolExecutor(16) as pool:
            machines = (nodes.node(f"sample-{n}", 64, "256Gi") for n in range(size.nodes))
            list(pool.map(lambda body: admin.create(adapter.NODE, body), machines))
            list(pool.map(lambda body: admin.create(adapter.POD, body)["kind"], pods))

    return fill
