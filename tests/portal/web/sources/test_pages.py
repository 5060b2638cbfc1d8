"""Bringing people in through the dashboard."""

import re

import pytest
from playwright.sync_api import expect

from tenants.org.models import Tenant
from tenants.sources.models import Link, Origin
from tenants.sync.topics.sources import tasks
from tests.browser import chromium, flaws, tab
from tests.gitlab_server import OWNER, TOKEN, GitLabServer
from tests.portal.web.scene import confirmation, signed_in, words
from tests.portal.web.sources.routes import SETTINGS, Upload
from tests.tenants.sources.test_rosters import SAVED


@pytest.mark.django_db(transaction=True)
def test_a_file_is_chosen_once_then_previewed_and_applied(live_server, campus):
    session = signed_in(campus.leader).cookies["sessionid"].value
    with chromium() as browser, tab(browser, live_server.url, session) as page:
        page.goto(f"/tenants/{campus.vision.pk}/import/class/")
        page.get_by_label("CSV or XLSX").set_input_files(
            {"name": "a.xlsx", "mimeType": "", "buffer": SAVED["workbook"]}
        )
        page.get_by_label("Each team in").check()
        page.get_by_label("CPU limit").fill("lots")
        page.get_by_role("button", name="Preview").click()
        expect(page.get_by_text("is not a quantity")).to_be_visible()

        page.get_by_label("CPU limit").fill("2")
        page.get_by_role("button", name="Preview").click()
        expect(page.locator("#outcome")).to_contain_text("vision-lab-red")
        found = flaws(page)
        page.get_by_role("button", name="Add the class").click()
        expect(page.get_by_role("heading", name="0 of 2 namespaces ready")).to_be_visible()

        page.goto(f"/tenants/{campus.vision.pk}/import/file/")
        file = {"name": "a.yaml", "mimeType": "", "buffer": b"name: Sight"}
        page.get_by_label("Organisation file").set_input_files(file)
        page.get_by_role("button", name="Preview").click()
        page.get_by_role("button", name="Apply").click()
        expect(page.get_by_text("Changes made: 1.")).to_be_visible()
    assert found == []
    assert campus.vision.children.get(name="Red").allocations.get().limit == 2000


def test_only_the_file_that_was_previewed_is_applied(campus):
    client, url = signed_in(campus.head), f"/tenants/{campus.physics.pk}/import/file/"
    seen, other = (Upload(f"name: Physics\ntenants: [{{name: {name}}}]".encode()) for name in ("Seen", "Other"))
    preview = client.post(url, {"file": seen})
    assert "Add tenant Seen" in words(preview)

    assert client.post(url, {"file": other, "confirm": confirmation(preview)}).status_code == 200
    assert client.post(url, {"file": seen, "confirm": confirmation(preview)}).status_code == 302

    assert list(Tenant.objects.filter(name__in=["Seen", "Other"]).values_list("name", flat=True)) == ["Seen"]
    too_much = client.post(url, {"file": Upload(b"name: Physics\nquota: {main: {cpu: 9}}")})
    assert (too_much.status_code, "Line 2: Setting the quota" in words(too_much)) == (200, True)


def test_an_operator_connects_previews_follows_and_sees_what_failed_and_what_is_held(campus):
    client = signed_in(campus.operator)
    with GitLabServer() as gitlab:
        top = gitlab.group("bio")
        top.add(gitlab.user("owner"), OWNER)
        project = gitlab.project("code", gitlab.group("lab", top, name="<b>Lab</b>"))
        own = {"url": gitlab.url, "token": TOKEN, "tenant": campus.chemistry.pk, "cluster": campus.cluster.pk}
        refused = client.post("/gitlab/connect/", SETTINGS | own | {"group": "nowhere"})
        assert ("has no group nowhere" in words(refused), TOKEN in refused.text) == (True, False)
        pk = int(
            re.search(r"/gitlab/(\d+)/", client.post("/gitlab/connect/", SETTINGS | own | {"group": "bio"}).text)[1]
        )

        def after(button):
            client.post(f"/gitlab/{pk}/{button}/")
            tasks.sync(pk)
            return words(client.get(f"/gitlab/{pk}/"))

        assert "Add tenant bio/lab<b>Lab</b>" in after("sync")
        assert not campus.chemistry.children.exists()
        assert "Synced" in after("enable")
        gitlab.destroy(project)
        assert "Delete or keep what is held" in after("sync")
        assert "lab-code It was deleted in GitLab" in words(client.get("/gitlab/held/"))
        gitlab.fail(".", 403)
        assert "GitLab answered 403" in after("sync")


def test_a_role_from_gitlab_says_so_and_offers_no_change(campus):
    client, role = signed_in(campus.leader), campus.student.memberships.get()
    urls = [f"/tenants/{campus.vision.pk}/people/", f"/people/{campus.student.pk}/"]
    assert all(f"/roles/{role.pk}/" in client.get(url).text for url in urls)
    link = Link.objects.create(kind="group", gitlab_id=7, path="science/vision", tenant=campus.vision)
    Origin.objects.create(membership=role, link=link, gitlab_user_id=3)
    for page in map(client.get, urls):
        assert "From science/vision in GitLab" in words(page)
        assert f"/roles/{role.pk}/" not in page.text
    for url in (f"/roles/{role.pk}/", f"/roles/{role.pk}/remove/"):
        assert "Change it there" in words(client.get(url))
