"""No read costs more queries in a larger university."""

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tenants.namespaces.models import Namespace, Refusal
from tenants.org.models import AuditEntry, GroupMapping, Membership, Notification, Tenant, Token, User
from tenants.quota.models import Allocation, QuotaRequest
from tests.portal.api.callers import calling, operations
from tests.portal.api.table import packages

MOST = 12
FILTERED = ["requests/?waiting_for_me=true", "namespaces/?mine=true", "clusters/main/quota/?priority_class=urgent"]


def grow(campus, size):
    """Add tenants under Vision Lab, where every caller below sees them, each with one of everything."""
    parent, cluster, now = campus.vision, campus.cluster, timezone.now()
    names = [f"sample-{number}" for number in range(Tenant.objects.count(), size)]
    tenants = Tenant.objects.bulk_create(Tenant(parent=parent, name=name, slug=name) for name in names)
    for tenant in tenants:
        tenant.path = f"{parent.path}{tenant.pk}/"
    Tenant.objects.bulk_update(tenants, ["path"])
    people = User.objects.bulk_create(User(email=f"{name}@example.edu") for name in names)
    spaces = Namespace.objects.bulk_create(Namespace(tenant=t, cluster=cluster, name=t.slug) for t in tenants)
    rows = [
        (
            Membership(user=user, tenant=tenant, role="admin"),
            Allocation(tenant=tenant, cluster=cluster, resource="cpu", limit=1000),
            QuotaRequest(tenant=tenant, cluster=cluster, requester=user, quota={"cpu": {"limit": 2000}}),
            Refusal(namespace=namespace, level=tenant, enforced=True, at=now),
            GroupMapping(group=tenant.slug, tenant=tenant, role="viewer"),
            Token(user=user, digest=tenant.slug, subtree=tenant, expires_at=now),
            AuditEntry(tenant=tenant),
            Notification(user=campus.student, event=tenant.slug),
        )
        for tenant, user, namespace in zip(tenants, people, spaces, strict=True)
    ]
    for alike in zip(*rows, strict=True):
        type(alike[0]).objects.bulk_create(alike)
    for package in packages():
        package.grow(campus, tenants)
    # Finding the operators is one more query, so at either size the first page has a request that waits for them.
    QuotaRequest.objects.filter(tenant=tenants[-1]).update(
        passed=[{"tenant": pk, "by": "", "note": ""} for pk in parent.lineage]
    )


def test_reads_take_as_many_queries_at_1000_tenants_as_at_10(campus, ids, addresses):
    callers = {name: calling(getattr(campus, name)) for name in ("operator", "head", "student")}
    paths = [addresses(path) for method, path, _ in operations() if method == "GET"] + FILTERED

    def count():
        counts = {}
        for name, api in callers.items():
            for path in paths:
                with CaptureQueriesContext(connection) as made:
                    status = api.send("GET", path).status_code
                assert status == 200 or name != "operator", path
                counts[name, path] = len(made)
        return counts

    grow(campus, Tenant.objects.count() + 2)
    small = count()
    grow(campus, 1000)
    assert Tenant.objects.count() == 1000
    assert count() == small
    assert {read: number for read, number in small.items() if number > MOST} == {}
