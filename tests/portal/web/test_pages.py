"""What the pages say, on good days and bad ones."""

from datetime import UTC, date, datetime, timedelta

import pytest
from django.test import Client

from portal.local.processes import free_port
from portal.web import charts
from tenants.budgets.rates import set_rate
from tenants.clusters.models import Cluster
from tenants.namespaces.models import Namespace, Refusal
from tenants.org.access import SYSTEM
from tenants.org.models import AuditEntry, GroupMapping, Notification, Tenant, Token, User
from tenants.quota.models import QuotaRequest
from tenants.schedulers.models import Queueing
from tenants.sync import health
from tenants.sync.ledger import push_ledger
from tests.portal.web.scene import signed_in, submit, words
from tests.portal.web.table import address, body_of, pages_of


def test_home_leads_with_what_needs_each_person(scene):
    student = words(signed_in(scene.student).get("/"))
    assert "Something was refused in vision" in student
    assert "CPU 1 left 4 of 5 used" in student
    assert "student@example.edu asks for more for Vision Lab" in words(signed_in(scene.head).get("/"))
    assert "asks for more" not in words(signed_in(scene.dean).get("/"))


def test_the_chain_marks_the_level_that_binds_and_says_whom_to_ask(scene):
    client, url = signed_in(scene.student), address(scene, "tenant")
    assert "bound by its own limit of 5, which leaves 1. It can be raised by head@" in words(client.get(url))
    scene.quota(scene.physics, 6)
    push_ledger(scene.cluster)
    page = words(client.get(url))
    assert "Physics Binds 6 of 6" in page
    assert "It leaves 0 for Vision Lab. It can be raised by dean@" in page
    assert "Delegated: 8 GiB Boost: +8 GiB until" in words(client.get(f"{url}?resource=memory"))


def test_use_is_charted_and_split_by_what_is_using_it(scene):
    page = words(signed_in(scene.leader).get(address(scene, "tenant-usage")))
    assert "The peak was 4.5." in page
    assert "What is using it vision 3 vision-data 1" in page


def test_a_short_burst_shows_in_a_long_range():
    start = datetime(2026, 1, 1, tzinfo=UTC)
    burst = start + timedelta(days=10, hours=1)
    steps = [(start, 1), (burst, 9), (burst + timedelta(seconds=1), 2)]
    assert charts.peaks(steps, start, start + timedelta(days=120)) == [1] * 10 + [9] + [2] * 109


def test_the_tree_points_out_oversubscription_and_scarce_things_without_a_limit(scene):
    scene.quota(scene.optics, 10)
    Cluster.objects.update(scarce=["nvidia.com/gpu"])
    page = words(signed_in(scene.head).get("/tenants/"))
    assert "Physics 10 – 1.5× 15 6 4" in page
    assert "GPUs on main" in page


def test_an_operator_is_told_when_services_are_silent(scene):
    client = signed_in(scene.operator)
    silent = "No worker has been heard from. Admission has not been heard from. main needs a look."
    assert silent in words(client.get("/operator/alerts/"))
    health.beat(health.WORKER)
    assert "No worker" not in words(client.get("/operator/alerts/"))


def test_operations_says_which_part_cannot_be_written(scene):
    Queueing.objects.update_or_create(cluster=scene.cluster, defaults={"scheduler": "kueue", "error": "no such kind"})
    assert "Its queues cannot be written: no such kind" in words(signed_in(scene.operator).get("/operator/"))


def test_the_request_form_prices_only_what_could_be_asked_for(scene):
    set_rate(actor=SYSTEM, cluster=scene.cluster, resource="cpu", price_per_hour="0.02")
    client, url = signed_in(scene.student), address(scene, "request-price")
    assert "for a month" in (priced := words(client.get(url, {"limit:cpu": "10"})))
    assert "146.00" in priced and "73.00" in priced.partition("Of that")[2]
    assert "until the boost ends" in words(client.get(url, {"limit:cpu": "10", "until": date.today() + timedelta(3)}))
    for typed in ({}, {"limit:cpu": "ten"}, {"limit:no such": "1"}, {"limit:cpu": "10", "until": "2020-01-01"}):
        assert client.get(url, typed).text == "", typed


def test_a_failed_namespace_shows_the_clusters_own_error(scene):
    Namespace.objects.filter(pk=scene.vision_ns.pk).update(state="failed", detail="denied by the site's policy")
    for url in ("/", address(scene, "namespace")):
        assert "denied by the site's policy" in words(signed_in(scene.visitor).get(url))


@pytest.mark.parametrize("role", ["operator", "visitor"])
def test_pages_work_with_redis_down(scene, settings, role):
    settings.REDIS_URL = f"redis://127.0.0.1:{free_port()}/0"
    client = signed_in(getattr(scene, role))
    assert [url for url in pages_of(scene, role) if client.get(url).status_code != 200] == []
    assert "CPU Unknown Limit 5" in words(client.get(address(scene, "tenant")))


def test_a_new_installation_says_what_to_do_first(db):
    client, root = signed_in(User.objects.create(email="first@example.edu", is_operator=True)), Tenant.objects.get()
    for url in ("/", "/connect/", "/tenants/", f"/tenants/{root.pk}/", "/operator/"):
        assert "No cluster yet" in words(client.get(url)), url
    for part in ("children", "namespaces", "people", "branch"):
        assert client.get(f"/tenants/{root.pk}/{part}/").status_code == 200
    assert "no cluster yet" in words(client.get(f"/tenants/{root.pk}/namespaces/new/"))


def test_users_text_stays_text(scene):
    text = '"><i>{}'
    for model, fields in {
        User: ["name"],
        Token: ["name"],
        GroupMapping: ["group"],
        Namespace: ["detail"],
        Refusal: ["message", "name"],
        QuotaRequest: ["reason", "answer"],
        Notification: ["title", "body"],
        AuditEntry: ["subject", "new"],
        Cluster: ["error"],
    }.items():
        model.objects.update(**dict.fromkeys(fields, text))
    for tenant in Tenant.objects.all():
        Tenant.objects.filter(pk=tenant.pk).update(name=f"{text}{tenant.pk}")
    client = signed_in(scene.operator)
    pages = [client.get(url, {"q": text, "blank": text}) for url in pages_of(scene, "operator")]
    pages += [client.get(url) for url in pages_of(scene, "operator")]
    pages += [client.post(address(scene, name), body_of(scene, name)) for name in ("tenant-move", "tenant-quota")]
    pages.append(client.post(address(scene, "tenant-quota"), {"limit:cpu": text}))
    submit(client, address(scene, "tenant-rename"), {"name": text})
    pages.append(client.get("/"))
    assert [
        page.request["PATH_INFO"] for page in pages if "Content-Disposition" not in page and "<i>" in page.text
    ] == []
    assert sum("&lt;i&gt;" in page.text for page in pages) > 50


@pytest.mark.parametrize(
    ("url", "status"),
    [
        ("/tenants/?resource=cpus", 400),
        ("/tenants/?cluster=none", 404),
        ("/tenants/?q=%00", 200),
        ("/audit/?page=-1", 400),
        ("/audit/?page=999999999999", 200),
        ("/requests/?state=lost", 400),
        (f"/tenants/{'9' * 30}/", 404),
        ("/nowhere/", 404),
    ],
)
def test_a_mistyped_address_gets_a_page(campus, url, status):
    page = signed_in(campus.operator).get(url)
    assert (page.status_code, "<h1>" in page.text) == (status, True)


def test_pages_may_load_nothing_inline_or_from_elsewhere(db):
    policy = Client().get("/accounts/login/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy
