"""What the pages about nodes and leases say and do. Vision Lab owns gpu-1 and gpu-2, and History borrows."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from playwright.sync_api import expect

from tenants.budgets.grants import create_grant
from tenants.nodes import daemon_sets, leases, occupancy
from tenants.nodes.models import Lease, Node, NodeDay
from tenants.nodes.ownership import change_nodes
from tenants.org.access import SYSTEM
from tenants.schedulers import measured
from tenants.schedulers.models import Queueing
from tests.browser import PHONE, chromium, flaws, tab
from tests.cast import acting, pod
from tests.portal.api.nodes.routes import grow
from tests.portal.web.nodes.routes import typed
from tests.portal.web.scene import signed_in, submit, words


def run(campus, node, *pods):
    occupancy.store(campus.cluster.name, {node: [occupancy.occupant(found) for found in pods]})


def asking(campus, bought, start=1, end=3, **more):
    terms = {"starts_at": typed(start), "ends_at": typed(end), "notice_seconds": 300}
    return terms | {"nodes": [bought[0].pk], "borrower": campus.history.pk} | more


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("status=shared", ["spare"]),
        ("status=leased", ["gpu-1"]),
        ("status=owned&q=-2", ["gpu-2"]),
        ("hardware=gpu", ["spare"]),
        ("health=trouble", ["gpu-1", "gpu-2"]),
        ("q=A-7", []),
    ],
)
def test_the_inventory_is_filtered_by_its_address(campus, bought, running, query, names):
    Node.objects.create(cluster=campus.cluster, name="spare", ready=True, allocatable={"nvidia.com/gpu": 1})
    change_nodes(actor=SYSTEM, nodes=bought, asset_tag="A-7")
    running()
    page = signed_in(campus.historian).get(f"/nodes/?{query}")
    assert [each.node.name for each in page.context["standings"]] == names


def test_assigning_many_sets_what_was_changed_debits_the_grant_and_lists_who_is_still_there(campus, bought):
    today, client = timezone.localdate(), signed_in(campus.operator)
    grant = create_grant(actor=SYSTEM, tenant=campus.humanities, name="Kit", amount=90, starts_on=today, ends_on=today)
    change_nodes(actor=SYSTEM, nodes=bought[:1], asset_tag="A-1")
    run(campus, "gpu-1", pod("vision", "train"), pod("history", "ocr"))
    url = f"/nodes/assign/?node={bought[0].pk}&node={bought[1].pk}"
    assert "Kit (Humanities, 90.00 EUR left)" in client.get(f"{url}&owner={campus.history.pk}").text

    body = {"owner": campus.history.pk, "admin_labels": "rack = r7\n", "grant": grant.pk, "price": "40"}
    said = words(client.post(url, body, follow=True))

    assert "History is now the owner" in said and "train" in said and "ocr" not in said
    facts = campus.history.nodes.order_by("name").values_list("asset_tag", "admin_labels")
    assert list(facts) == [("A-1", {"rack": "r7"}), ("", {"rack": "r7"})]
    grant.refresh_from_db()
    assert grant.available == 10


def test_an_empty_owner_returns_a_node_to_the_pool_but_leaves_differing_owners_be(campus, bought):
    client = signed_in(campus.operator)
    change_nodes(actor=SYSTEM, nodes=bought[:1], owner=campus.history)
    client.post(f"/nodes/assign/?node={bought[0].pk}&node={bought[1].pk}", {"asset_tag": "B"})
    assert Node.objects.filter(asset_tag="B").exclude(owner=None).count() == 2
    client.post(f"/nodes/assign/?node={bought[0].pk}", {"asset_tag": "B"})
    assert [node.name for node in Node.objects.filter(owner=None)] == ["gpu-1"]


def test_a_daemon_sets_refusal_shows_its_patch_and_can_be_overridden(campus, monkeypatch):
    class Api:
        def all(self, kind):
            return [{"metadata": {"namespace": "kube-system", "name": "driver"}, "spec": {"template": {"spec": {}}}}]

    monkeypatch.setattr(daemon_sets, "api_of", lambda cluster: Api())
    node, client = Node.objects.create(cluster=campus.cluster, name="new"), signed_in(campus.operator)
    url, body = f"/nodes/assign/?node={node.pk}", {"owner": campus.vision.pk}
    assert "Assign anyway" not in words(client.get(url))
    said = words(client.post(url, body))
    assert "kubectl -n kube-system patch daemonset driver" in said and "Assign anyway" in said
    assert not campus.vision.nodes.exists()
    client.post(url, body | {"override": "on"})
    assert campus.vision.nodes.get() == node


@pytest.mark.parametrize(("query", "status"), [("node=x", 400), ("node=999999", 404), ("node=1&" * 501, 400)])
def test_bad_ids_in_the_address_are_refused(campus, query, status):
    assert signed_in(campus.operator).get(f"/nodes/assign/?{query}").status_code == status


def test_a_nodes_page_sets_measured_beside_requested_and_keeps_the_owners_facts_from_others(campus, bought):
    node = change_nodes(actor=SYSTEM, nodes=bought[:1], asset_tag="A-7")[0]
    Node.objects.update(own_labels={"items": "<b>"}, marks={"tenure.internal/held": str(campus.vision.pk)})
    NodeDay.objects.create(node=node, day=timezone.localdate(), owner=6 * 3600, idle=2 * 3600)
    run(campus, "gpu-1", pod("vision", "train", "3"))
    measured.store(campus.cluster, {"gpu-1": ({"cpu": 500}, {"cpu": 8000})}, {})

    own, other = (words(signed_in(who).get(f"/nodes/{node.pk}/")) for who in (campus.student, campus.historian))
    for public in ("3 requested 0.5 measured in use", "items=<b>"):
        assert public in own and public in other
    for private in ("A-7", "train", "Vision Lab", "75% in use", "Owner 6 h", f"held={campus.vision.pk}"):
        assert private in own and private not in other


def test_lending_offers_the_ticked_nodes_to_everyone(campus, bought):
    body = {"nodes": [node.pk for node in bought], "offered": "on", "price_per_hour": "0.5", "offer_note": "Nights"}
    signed_in(campus.leader).post(f"/nodes/{bought[0].pk}/lend/", body)
    assert words(signed_in(campus.historian).get("/nodes/offers/")).count("0.50 EUR an hour") == 2


def test_asking_previews_the_price_and_stores_nothing_until_it_is_confirmed(campus, bought):
    change_nodes(actor=SYSTEM, nodes=bought, offered=True, price_per_hour=Decimal("0.5"))
    client, url = signed_in(campus.historian), f"/nodes/{bought[0].pk}/lease/"
    body = asking(campus, bought, nodes=[node.pk for node in bought])
    assert "48.00 EUR" in words(client.post(url, body))
    assert not Lease.objects.exists()
    assert submit(client, url, body).url == f"/leases/{Lease.objects.get(price_per_hour=1).pk}/"


def test_the_form_does_not_tell_which_nodes_share_an_unknown_owner(campus, bought):
    client, url = signed_in(campus.historian), f"/nodes/{bought[0].pk}/lease/"
    assert "gpu-2" not in words(client.get(url))
    assert "Vision" not in words(client.get(submit(client, url, asking(campus, bought)).url))


def test_a_filter_by_an_ancestor_does_not_tell_where_the_other_side_is(campus, ask):
    campus.person("historian", "viewer", campus.chemistry)
    ask()
    client = signed_in(campus.historian)
    found = [len(client.get(f"/leases/?under={top.pk}").context["leases"]) for top in (campus.science, campus.history)]
    assert found == [0, 1]


def test_each_side_is_offered_its_own_steps(campus, ask, running):
    def steps(lease):
        sides = campus.leader, campus.historian, campus.student
        return [signed_in(who).get(f"/leases/{lease.pk}/").context["steps"] for who in sides]

    assert steps(ask(20, 21)) == [{"approve", "reject", "cancel"}, {"cancel"}, set()]
    assert steps(running()) == [{"extend", "recall"}, {"extend", "end"}, set()]


def test_home_has_the_leases_that_are_mine_to_answer_or_to_leave(campus, ask, running):
    ask(20, 21)
    leases.recall(actor=SYSTEM, lease=running())
    owner, borrower, member = (
        words(signed_in(who).get("/leases/mine/")) for who in (campus.leader, campus.historian, campus.student)
    )
    assert "History asks for gpu-1" in owner and "must leave" not in owner
    assert "History must leave gpu-1" in borrower and "asks for" not in borrower
    assert member == ""


def test_why_is_my_limit_this_shows_a_lease_on_both_sides(campus, running):
    for tenant in (campus.vision, campus.history):
        campus.quota(tenant, 2)
    lease, client = running(), signed_in(campus.operator)
    lender, borrower = (words(client.get(f"/tenants/{side.pk}/")) for side in (lease.lender, lease.borrower))
    assert "Leased out: −8" in lender and "Leased in: +8" in borrower and f"(gpu-1, by {lease})" in borrower


@pytest.mark.parametrize("role", ["operator", "leader"])
def test_queries_do_not_grow_with_nodes_and_leases(campus, bought, running, role):
    lease, client = leases.recall(actor=SYSTEM, lease=running()), signed_in(getattr(campus, role))
    run(campus, "gpu-1", pod("history", "ocr"))
    lists = "/nodes/", "/nodes/mine/", "/nodes/offers/", "/leases/", f"/tenants/{campus.vision.pk}/nodes/"

    def counts():
        Node.objects.update(offered=True)
        for url in (*lists, f"/leases/{lease.pk}/", f"/nodes/{bought[0].pk}/", f"/nodes/{bought[0].pk}/lease/"):
            with CaptureQueriesContext(connection) as sent:
                assert client.get(url).status_code == 200
            yield len(sent)

    few = list(counts())
    grow(campus, [campus.tenant(campus.vision, f"Team {n}") for n in range(8)])
    assert list(counts()) == few and max(few) <= 12


@pytest.mark.django_db(transaction=True)
def test_a_recall_counts_down_live_and_a_conflict_offers_the_next_slot(live_server, campus, bought, running):
    lease = leases.recall(actor=acting(campus.leader), lease=running(notice_seconds=7200))
    run(campus, "gpu-1", pod("history", "ocr"))
    session = signed_in(campus.historian).cookies["sessionid"].value
    free = f"{timezone.localtime(lease.ends_at + timedelta(minutes=1)):%Y-%m-%dT%H:%M}"
    with chromium() as browser, tab(browser, live_server.url, session, "dark", PHONE) as page:
        page.goto(f"/leases/{lease.pk}/")
        clock = page.get_by_role("timer")
        expect(clock).to_contain_text("01:59:")
        expect(clock).not_to_have_text(clock.inner_text())
        expect(page.get_by_role("row", name="ocr")).to_contain_text("Must leave")
        assert flaws(page) == []
        run(campus, "gpu-1")
        expect(page.get_by_text("No pod is known to be in the way")).to_be_visible()

        page.goto(f"/nodes/{bought[0].pk}/lease/")
        expect(page.get_by_label("From, in")).to_have_value(free)
        page.get_by_label("Borrower").select_option(str(campus.history.pk))
        page.get_by_label("From, in").clear()
        page.get_by_role("button", name="Preview").click()
        expect(page.get_by_text("gpu-1 is already leased")).to_be_visible()
        page.get_by_role("button", name="Use these dates").click()
        expect(page.get_by_label("From, in")).to_have_value(free)
        page.get_by_role("button", name="Preview").click()
        page.get_by_role("button", name="Ask for the lease").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("Requested")


@pytest.mark.django_db(transaction=True)
def test_an_operator_ticks_every_node_and_is_offered_the_chosen_owners_grants(live_server, campus, bought):
    today = timezone.localdate()
    create_grant(actor=SYSTEM, tenant=campus.history, name="Kit", amount=90, starts_on=today, ends_on=today)
    session = signed_in(campus.operator).cookies["sessionid"].value
    with chromium() as browser, tab(browser, live_server.url, session) as page:
        page.goto("/nodes/")
        page.get_by_label("Tick every node").check()
        page.get_by_role("button", name="Assign the ticked nodes").click()
        page.get_by_label("Search for a tenant").fill("hist")
        page.get_by_label("Bought with").select_option(label="Kit (History, 90.00 EUR left)")
        page.get_by_label("Price of each").fill("45")
        assert flaws(page) == []
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("History is now the owner")).to_be_visible()
    assert (campus.history.nodes.count(), campus.history.grants.get().available) == (2, 0)


def test_a_page_that_is_open_when_the_state_changes_is_told_to_reload(campus, running):
    lease, client = running(), signed_in(campus.student)
    url = f"/leases/{lease.pk}/handover/?state=active"
    assert "HX-Refresh" not in client.get(url).headers
    leases.recall(actor=SYSTEM, lease=lease)
    assert client.get(url).headers["HX-Refresh"] == "true"


def test_an_owner_is_told_that_a_queueing_cluster_has_no_guests(campus, bought):
    change_nodes(actor=SYSTEM, nodes=bought[:1], lend_when_idle=True)
    client, urls = signed_in(campus.leader), [f"/nodes/{bought[0].pk}/", f"/nodes/{bought[0].pk}/lend/"]
    assert ["has no guests" in words(client.get(url)) for url in urls] == [False, False]
    Queueing.objects.create(cluster=campus.cluster, scheduler="kueue")
    assert ["has no guests" in words(client.get(url)) for url in urls] == [True, True]
