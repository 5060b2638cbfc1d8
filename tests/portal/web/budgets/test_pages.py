import html
import re
from datetime import date

from django.utils import timezone

from portal.local.seed import budgets, university
from portal.web.budgets.statements import VIEWS
from tenants.budgets import closing, grants, splits
from tenants.budgets.models import Grant, Meter
from tenants.clusters import certificates
from tenants.clusters.actions import register_cluster
from tenants.lifecycle.tenants import delete_tenant
from tenants.org.access import SYSTEM
from tenants.org.models import Tenant, User
from tests.portal.web.budgets.routes import ROUTES
from tests.portal.web.scene import signed_in, words
from tests.portal.web.table import address
from tests.tenants.budgets.filled import used


def follow(client, page, text):
    return client.get(
        html.unescape(re.search(rf'href="(/statements/[^"]+)">{text}</a>', page.text.partition("<tbody>")[2])[1])
    )


def test_a_statement_leads_from_a_tenant_down_to_a_pod(scene):
    client = signed_in(scene.head)
    page = client.get(f"/statements/{scene.month.pk}/")
    for text in ("Vision Lab", "vision", "vision"):
        page = follow(client, page, text)
    assert re.search(r"vision-job .* 2 200\.00 4\.0000", words(page))


def test_every_view_of_a_statement_shows_only_the_readers_branch(scene):
    client = signed_in(scene.student)
    for view in VIEWS:
        text = words(client.get(f"/statements/{scene.month.pk}/?by={view}"))
        assert "Total4.00 EUR" in text
        assert "histor" not in text.lower()
    assert client.get(f"/statements/{scene.month.pk}/file/?format=xlsx").content.startswith(b"PK")
    elsewhere = f"/statements/{scene.month.pk}/?tenant={scene.history.pk}&grant={scene.history.grants.get().pk}"
    assert "History" not in words(client.get(elsewhere))


def test_a_hold_shows_on_home_and_on_the_page_that_the_refusal_links_to(scene):
    visitor = signed_in(scene.visitor)
    assert words(visitor.get("/grants/holds/")) == ""
    grants.correct(actor=SYSTEM, grant=scene.grant, amount=-95, reason="All of it")
    for path in ("/grants/holds/", f"/tenants/{scene.vision.pk}/budget/"):
        assert "Vision Lab cannot pay for new work" in words(visitor.get(path))


def test_making_a_grant_previews_whom_it_could_block(scene):
    terms = {"name": "New", "amount": "5", "starts_on": "2020-01-01", "ends_on": "2120-01-01"}
    text = words(signed_in(scene.bursar).post(f"/tenants/{scene.physics.pk}/grants/new/", terms))
    assert "It would pay for 2 tenants with 1 namespace: Physics, Optics." in text
    assert "new paid work is refused" in text


def test_a_request_shows_what_it_could_cost(scene):
    assert "CPU116.80 EUR" in words(signed_in(scene.student).get(f"/requests/{scene.asked.pk}/estimate/"))


def test_the_sample_university_has_months_of_history_and_every_grant_has_a_page(db, settings):
    ca = certificates.authority(settings.TENURE_TLS_DIR)
    cluster = register_cluster(actor=SYSTEM, name="demo", server="https://127.0.0.1:1", ca=ca, token="not-a-real-token")
    university.plant(cluster, "unused")
    running = int(timezone.now().timestamp()) - 5
    used(Tenant.objects.get(name="Robotics"), "grasping", running, 1, "nvidia.com/gpu=1")
    Meter.objects.update(cluster="demo")
    budgets.plant(cluster)
    assert [month.state for month in closing.all_months(timezone.now())] == ["open", "review", *["closed"] * 3]
    assert [grant.name for grant in Grant.objects.filter(has_run_out=True)] == ["Catalyst screening"]
    client = signed_in(User.objects.create(email="operator@example.edu", is_operator=True))
    assert {client.get(f"/grants/{grant.pk}/").status_code for grant in Grant.objects.all()} == {200}


def test_what_people_typed_about_money_stays_text(scene):
    text = '<i>"'
    grants.change_grant(actor=SYSTEM, grant=scene.grant, name=text, funder=text, reference=text)
    grants.correct(actor=SYSTEM, grant=scene.grant, amount=-95, reason=text)
    splits.set_split(actor=SYSTEM, tenant=scene.vision, shares=[(scene.grant.pk, 50)], fallback=text)
    client, month = signed_in(scene.operator), f"/statements/{scene.month.pk}/"
    paths = [address(scene, name) for name in ROUTES if name != "statement-file"]
    paths += [f"{month}?by={view}&grant={scene.grant.pk}&namespace=<i>" for view in VIEWS]
    paths.append(f"/statements/{timezone.now():%Y%m}/print/")
    assert [path for path in paths if "<i>" in client.get(path).text] == []


def test_a_grant_has_a_page_in_every_state(scene):
    client, terms = signed_in(scene.head), {"actor": SYSTEM, "tenant": scene.optics, "name": "Odd", "amount": "0.01"}
    made = [grants.create_grant(starts_on=day, ends_on=day, **terms) for day in (date(2001, 1, 1), date(2199, 12, 31))]
    dates = {"starts_on": scene.grant.starts_on, "ends_on": scene.grant.ends_on}
    part = grants.create_grant(**terms | dates | {"tenant": scene.empty, "source": scene.grant})
    made.append(grants.close_grant(actor=SYSTEM, grant=part))
    delete_tenant(actor=SYSTEM, tenant=scene.empty)
    for grant, state in zip(made, ("ended", "upcoming", "closed"), strict=True):
        assert f"It is {state}" in words(client.get(f"/grants/{grant.pk}/"))
    assert "A deleted tenant" in words(client.get("/grants/?state=closed"))


def test_the_grant_forms_offer_only_tenants_that_can_be_funded_and_so_does_their_search(scene):
    def offered(who, name):
        client = signed_in(who)
        page = client.get(address(scene, name)).text
        search = client.get(html.unescape(re.search(r'hx-get="([^"]+below=[^"]+)"', page)[1])).text
        first, again = (set(re.findall(r'<option value="\d+">([^(]+) \(', text)) for text in (page, search))
        assert first == again
        return first

    assert offered(scene.head, "grant-for") == {"Vision Lab", "Optics", "Side project"}
    assert offered(scene.head, "grant-allocate") == offered(scene.operator, "grant-allocate") == {"Side project"}
