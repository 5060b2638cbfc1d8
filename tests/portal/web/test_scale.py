"""Pages cost the same however large the organisation is."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tenants.namespaces.models import Namespace
from tenants.org.models import AuditEntry, Membership, Tenant, User
from tenants.quota.models import Allocation, QuotaRequest
from tests.portal.web.scene import signed_in
from tests.portal.web.table import pages_of

MOST_QUERIES = 12


def grow(scene, count):
    """Under Vision Lab, where everyone in it sees them, each with a person, a namespace, quota and a request."""
    parent, cluster = scene.vision, scene.cluster
    tenants = Tenant.objects.bulk_create(
        Tenant(pk=pk, parent=parent, name=f"Unit {pk}", slug=f"unit-{pk}", path=f"{parent.path}{pk}/")
        for pk in range(100_000, 100_000 + count)
    )
    people = User.objects.bulk_create(User(email=f"{t.slug}@example.edu") for t in tenants)
    pairs = list(zip(tenants, people, strict=True))
    Membership.objects.bulk_create(Membership(tenant=t, user=u, role="member") for t, u in pairs)
    Namespace.objects.bulk_create(Namespace(tenant=t, cluster=cluster, name=t.slug) for t in tenants)
    Allocation.objects.bulk_create(Allocation(tenant=t, cluster=cluster, resource="cpu", limit=1000) for t in tenants)
    AuditEntry.objects.bulk_create(AuditEntry(tenant=t, action="tenant.created", subject=t.name) for t in tenants)
    QuotaRequest.objects.bulk_create(
        QuotaRequest(tenant=t, cluster=cluster, requester=u, quota={"cpu": {"limit": 2000}}) for t, u in pairs
    )


@pytest.mark.parametrize("role", ["operator", "head", "student"])
def test_queries_are_as_few_at_a_thousand_tenants_as_at_ten(scene, role):
    client = signed_in(getattr(scene, role))

    def counts():
        found = {}
        for url in [*pages_of(scene, role), "/requests/?whose=waiting"]:
            with CaptureQueriesContext(connection) as sent:
                page = client.get(url)
            assert (page.status_code, "Content-Disposition" in page or len(page.content) < 60_000) == (200, True), url
            found[url] = len(sent)
        return found

    small = counts()
    grow(scene, 1000)
    assert counts() == small
    assert {url: count for url, count in small.items() if count > MOST_QUERIES} == {}


def test_a_wide_level_comes_a_page_at_a_time_and_whole(scene):
    grow(scene, 60)
    client = signed_in(scene.student)
    pages = [client.get("/tenants/"), *(client.get(f"/tenants/{scene.vision.pk}/branch/?page={n}") for n in (2, 3))]
    assert ["Show more" in page.text for page in pages] == [True, True, False]
    names = [line.tenant.name for page in pages for line in page.context["lines"] if not line.next_page]
    assert names[4:] == ["Side project", *(f"Unit {pk}" for pk in range(100_000, 100_060))]


def test_the_picker_offers_a_few_and_finds_the_rest(scene):
    grow(scene, 60)
    client = signed_in(scene.leader)
    assert client.get(f"/namespaces/{scene.vision_ns.pk}/move/").text.count("<option") == 21
    found = client.get("/tenants/choices/?right=MANAGE&find=100059").text
    assert found.strip() == '<option value="100059">Unit 100059 (in Vision Lab)</option>'
