"""Every role by every route."""

import re

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from portal.web.urls import urlpatterns
from tenants.org.models import AuditEntry
from tests.portal.web.routes import EVERYONE
from tests.portal.web.scene import signed_in, submit, words
from tests.portal.web.table import ROUTES, address, body_of

HUMANITIES = ["Humanities", "History", "history", "historian"]
OUTSIDE_VISION = [*HUMANITIES, "Chemistry", "Optics", "optics", "lens", "stranger@"]
HIDDEN = {
    "operator": [],
    "dean": HUMANITIES,
    "bursar": HUMANITIES,
    "head": [*HUMANITIES, "Chemistry"],
    "leader": OUTSIDE_VISION,
    "student": OUTSIDE_VISION,
    "viewer": OUTSIDE_VISION,
    "visitor": [*OUTSIDE_VISION, "vision-data", "crawl", "Side project", "student@", "vision-staff"],
    "historian": ["Science", "Physics", "Vision", "vision", "Optics", "student@", "head@", "dean@"],
}
HIDDEN["stranger"] = [*HIDDEN["historian"], *HUMANITIES]
UNAUDITED = {"notification", "notifications-read"}


def leaks(role, response):
    return [word for word in HIDDEN[role] if re.search(rf"(?<![A-Za-z]){word}(?!Cache)", response.text)]


def test_the_table_has_every_route():
    names = [each.name for entry in urlpatterns for each in getattr(entry, "url_patterns", [entry])]
    assert sorted(ROUTES) == sorted(names)


def test_anonymous_visitors_are_sent_to_sign_in(scene):
    for name in ROUTES:
        for send in (Client().get, Client().post):
            assert send(address(scene, name)).url.startswith("/accounts/login/"), name


@pytest.mark.parametrize("role", sorted(EVERYONE))
def test_each_role_reads_and_changes_only_what_is_theirs(scene, role):
    client, entries = signed_in(getattr(scene, role)), AuditEntry.objects.count()
    for name, route in ROUTES.items():
        url, refusal = address(scene, name), 403 if role in route.told else 404
        for query in {"", route.query}:
            page = client.get(url + query)
            assert page.status_code == (405 if route.is_button else 200 if role in route.allowed else refusal), name
            assert leaks(role, page) == [], name
        assert AuditEntry.objects.count() == entries, name
        if route.body is None:
            assert client.post(url).status_code == 405, name
            continue
        with transaction.atomic(), CaptureQueriesContext(connection) as sent:
            answer = submit(client, url, body_of(scene, name))
            assert leaks(role, answer) == [], name
            if role in route.allowed and (name, role) != ("connect", "stranger"):
                assert name in UNAUDITED or AuditEntry.objects.count() > entries, (name, words(answer))
                assert answer.status_code in (200, 302), name
            else:
                assert answer.status_code == refusal, name
                assert not [q for q in sent if re.match("INSERT|UPDATE|DELETE", q["sql"])], name
            transaction.set_rollback(True)


@pytest.mark.parametrize("role", ["student", "visitor", "leader"])
def test_an_ancestor_shows_its_quota_and_nothing_else(scene, role):
    client = signed_in(getattr(scene, role))
    scene.refuse(scene.optics_ns, scene.physics, "lens")
    page = client.get(f"/tenants/{scene.physics.pk}/")
    assert "6 of 10" in words(page)
    assert leaks(role, page) == []
    for part in ("usage", "children", "namespaces", "people"):
        assert client.get(f"/tenants/{scene.physics.pk}/{part}/").status_code == 403


def test_another_branch_reads_the_same_as_nothing(scene):
    client = signed_in(scene.head)
    for pattern in ("/tenants/{}/", "/tenants/{}/branch/", "/audit/?under={}", "/people/?under={}"):
        hidden, missing = (client.get(pattern.format(pk)) for pk in (scene.history.pk, 999_999))
        assert (hidden.status_code, words(hidden)) == (404, words(missing))


@pytest.mark.parametrize(
    ("name", "field", "other"),
    [
        ("tenant-move", "parent", "history"),
        ("tenant-move", "parent", "science"),
        ("namespace-move", "tenant", "history"),
        ("role-new", "namespace", "history_ns"),
        ("person-offboard", "under", "science"),
        ("token-new", "subtree", "history"),
    ],
)
def test_an_id_from_elsewhere_in_a_body_reads_the_same_as_a_wrong_one(scene, name, field, other):
    client, entries = signed_in(scene.head), AuditEntry.objects.count()
    hidden, missing = (
        submit(client, address(scene, name), body_of(scene, name) | {field: pk})
        for pk in (getattr(scene, other).pk, 999_999)
    )
    assert list(hidden.context["form"].errors) == [field]
    assert words(hidden) == words(missing)
    assert AuditEntry.objects.count() == entries


def test_an_admin_cannot_offboard_from_everywhere(scene):
    answer = submit(signed_in(scene.head), address(scene, "person-offboard"), {})
    assert list(answer.context["form"].errors) == ["under"]


@pytest.mark.parametrize(("role", "tenant"), [("leader", "vision"), ("head", "physics"), ("dean", "science")])
def test_nobody_raises_their_own_quota(scene, role, tenant):
    who, tenant = getattr(scene, role), getattr(scene, tenant)
    client, asked = signed_in(who), scene.ask(who, tenant, {"cpu": {"limit": "20"}})
    for url in (f"/tenants/{tenant.pk}/quota/", f"/requests/{asked.pk}/approve/"):
        assert submit(client, url, {"limit:cpu": "20"}).status_code == 403


def test_a_quota_admin_does_not_approve_what_they_asked_for_below(scene):
    asked = scene.ask(scene.head, scene.vision, {"cpu": {"limit": "9"}})
    assert signed_in(scene.head).post(f"/requests/{asked.pk}/approve/", {"limit:cpu": "9"}).status_code == 403


def test_a_form_from_another_site_is_refused(scene):
    client = Client(enforce_csrf_checks=True)
    client.force_login(scene.leader)
    answer = client.post(address(scene, "tenant-rename"), {"name": "New"})
    assert (answer.status_code, "This form has expired" in answer.text) == (403, True)
