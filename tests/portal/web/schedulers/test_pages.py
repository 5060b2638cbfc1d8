"""What the pages for schedulers show, and the import's way through a browser."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from tenants.org.models import Tenant
from tenants.schedulers import measured
from tenants.schedulers.models import Fairness, Queueing
from tests.browser import chromium, flaws, tab
from tests.portal.web.scene import signed_in, words
from tests.portal.web.table import address

FILE = b"""
  partitions:
  - queues:
    - name: research
      submitacl: <b>staff
      queues: [{name: batch, resources: {guaranteed: {vcore: 2}, max: {vcore: 4, memory: 8Gi}}}]
"""


@pytest.mark.parametrize(
    ("state", "shown"),
    [
        ({"counted": False}, ["Starting", "Admission refuses"]),
        ({"outside": {"optics": 3}}, ["Handing over", "Kueue and admission", "optics"]),
        ({}, ["Queueing", "Kueue queues"]),
        ({"error": "The webhook is down."}, ["Failing", "The webhook is down.", "Admission refuses"]),
        ({"scheduler": "yunikorn", "waiting_for": "Work waits."}, ["Leaving", "YuniKorn, after Kueue", "Work waits."]),
    ],
)
def test_the_overview_says_who_enforces_compute_and_what_holds_a_switch_up(scene, state, shown):
    settled = {"scheduler": "kueue", "holder": "kueue", "steering_since": timezone.now(), "counted": True}
    Queueing.objects.create(cluster=scene.cluster, **settled | state)
    page = words(signed_in(scene.operator).get("/scheduling/"))
    assert [phrase for phrase in shown if phrase not in page] == []


def test_fairness_is_previewed_before_it_is_turned_on(scene):
    Fairness.objects.update(enabled=False)
    page = signed_in(scene.operator).post(address(scene, "fairness-start"), {"shares": 40})
    assert "nominalConcurrencyShares: 30" in page.text and not Fairness.objects.get().enabled


def test_used_shows_beside_requested_only_where_it_is_measured(scene):
    client, url = signed_in(scene.student), address(scene, "tenant-measured")
    assert "0.5 of 4" in words(client.get(url))
    measured.store(scene.cluster, {}, {})
    assert client.get(url).text == ""


@pytest.mark.django_db(transaction=True)
def test_a_chosen_file_is_previewed_and_then_imported(live_server, scene):
    session, url = signed_in(scene.operator).cookies["sessionid"].value, address(scene, "queues-import")
    with chromium() as browser, tab(browser, live_server.url, session) as page:
        page.goto(url)
        page.locator("[type=file]").set_input_files({"name": "queues.yaml", "mimeType": "text/plain", "buffer": FILE})
        with page.expect_response(lambda answer: "find=Phys" in answer.url):
            page.locator("[name=find]").press_sequentially("Phys")
        expect(page.get_by_label("Put the queues under", exact=True)).to_contain_text("Physics")
        page.get_by_role("button", name="Preview").click()
        expect(page.locator("#outcome")).to_contain_text("submitacl: <b>staff")
        assert flaws(page) == []
        page.get_by_role("button", name="Import").click()
        expect(page.get_by_text("2 queues were imported")).to_be_visible()
    assert Tenant.objects.get(name="batch").parent.parent == scene.physics


def test_a_tenant_is_told_that_compute_waits_once_the_scheduler_enforces_it(scene):
    client, rows = signed_in(scene.student), Queueing.objects.filter(cluster=scene.cluster)
    Queueing.objects.update_or_create(cluster=scene.cluster, defaults={"scheduler": "kueue", "holder": "kueue"})
    assert "waits in a" not in words(client.get(address(scene, "tenant")))
    rows.update(steering_since=timezone.now(), counted=True)
    for name in ("tenant", "namespace"):
        assert "waits in a Kueue queue instead of being refused" in words(client.get(address(scene, name)))
