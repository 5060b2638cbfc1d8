"""What the forms do with what people type."""

import re
from datetime import timedelta

import yaml
from django.utils import timezone

from tenants.org.actions.tokens import token_for
from tenants.quota.actions import delegated_to
from tenants.quota.models import QuotaRequest
from tenants.sync.ledger import push_ledger
from tests.portal.web.scene import confirmation, signed_in, submit, words
from tests.portal.web.table import address


def limits(scene, priority_class=""):
    return {name: row.limit for name, row in delegated_to(scene.vision, scene.cluster, priority_class).items()}


def test_quota_is_set_only_as_it_was_previewed(scene):
    client, url = signed_in(scene.head), address(scene, "tenant-quota")
    preview = client.post(url, {"limit:cpu": "2"})
    assert "5 → 2" in words(preview)
    assert "4 in use, so it cannot grow" in words(preview)
    edited = client.post(url, {"limit:cpu": "7", "confirm": confirmation(preview)})
    assert limits(scene)["cpu"] == 5000
    client.post(url, {"limit:cpu": "7", "confirm": confirmation(edited)})
    assert limits(scene)["cpu"] == 7000


def test_only_edited_figures_change_and_an_emptied_one_is_unset(scene):
    scene.quota(scene.vision, 6)  # by someone else, after the form was shown
    body = {"initial-limit:cpu": "5", "limit:cpu": "5", "initial-limit:memory": "8Gi", "limit:memory": ""}
    submit(signed_in(scene.head), address(scene, "tenant-quota"), body | {"other": "count/jobs.batch", "limit:": "9"})
    assert limits(scene) == {"cpu": 6000, "count/jobs.batch": 9}


def test_quota_can_be_scoped_to_a_priority_class(scene):
    submit(signed_in(scene.operator), address(scene, "tenant-quota") + "?priority_class=urgent", {"limit:cpu": "2"})
    assert (limits(scene, "urgent"), limits(scene)["cpu"]) == ({"cpu": 2000}, 5000)


def test_a_refusal_stands_beside_the_field_that_caused_it(scene):
    client = signed_in(scene.head)
    for field, typed, hint in (("limit:memory", "16GB", "Write 16Gi"), ("guarantee:cpu", "6", "more than its limit")):
        errors = client.post(address(scene, "tenant-quota"), {field: typed}).context["form"].errors
        assert hint in errors[field][0]


def test_a_move_previews_who_gains_and_loses_access(scene):
    page = words(signed_in(scene.operator).post(address(scene, "tenant-move"), {"parent": scene.humanities.pk}))
    assert "historian@example.edu gains access" in page
    assert "head@example.edu loses the access" in page


def test_a_request_starts_from_the_latest_refusal(scene):
    form = signed_in(scene.visitor).get(address(scene, "request-new")).context["form"]
    assert form["limit:cpu"].value() == "6"


def test_an_approval_settles_the_refusals_before_it(scene):
    signed_in(scene.head).post(address(scene, "request-approve"), {"limit:cpu": "8"})
    client = signed_in(scene.student)
    assert "Something was refused" not in words(client.get("/"))
    assert client.get(address(scene, "request-new")).context["form"]["limit:cpu"].value() is None


def test_a_request_says_when_the_limit_that_binds_is_higher_up(scene):
    scene.quota(scene.physics, 6)
    push_ledger(scene.cluster)
    scene.refuse(scene.vision_ns, scene.physics, "bigger")
    page = signed_in(scene.student).get(address(scene, "request-new"))
    assert "CPU: the limit that binds is in Physics, not in Vision Lab." in words(page)
    assert page.context["form"]["limit:cpu"].value() is None
    assert "Ask for Physics instead" in words(signed_in(scene.head).get(address(scene, "request-new")))


def test_a_boost_lasts_to_the_end_of_its_day_and_can_be_approved_in_part(scene):
    day = timezone.localdate() + timedelta(days=3)
    body = {"limit:cpu": "9", "limit:memory": "32Gi", "until": day, "reason": "A paper"}
    link = signed_in(scene.student).post(address(scene, "request-new"), body).url
    signed_in(scene.head).post(f"{link}approve/", {"limit:cpu": "7", "limit:memory": ""})
    asked = QuotaRequest.objects.latest("pk")
    assert (asked.granted, f"{asked.until:%F %R}") == ({"cpu": {"limit": 7000}}, f"{day} 23:59")


def test_a_namespace_is_deleted_only_by_its_name(scene):
    client, url = signed_in(scene.leader), address(scene, "namespace-delete")
    assert "pods/train" in words(client.get(url))
    assert "That is not its name" in words(client.post(url, {"name": "vision-data"}))
    scene.vision_ns.refresh_from_db()
    assert scene.vision_ns.delete_asked_at is None


def test_offboarding_lists_what_it_takes_and_what_it_could_not_check(scene):
    page = words(signed_in(scene.operator).post(address(scene, "person-offboard")))
    for line in ("member in Vision Lab is removed", "laptop is revoked", "is withdrawn", "main could not be searched"):
        assert line in page
    assert scene.student.memberships.exists()


def test_the_kubeconfig_renews_by_default_and_opens_the_persons_namespaces(scene):
    client = signed_in(scene.visitor)
    assert client.get("/connect/").context["form"]["renewing"].value() is True
    answer = client.post("/connect/", {"renewing": "on"})
    config = yaml.safe_load(answer.text)
    assert [context["name"] for context in config["contexts"]] == ["main/vision"]
    assert "exec" in config["users"][0]["user"]
    assert "no-store" in answer.headers["Cache-Control"]
    assert "main gave no token" in words(client.post("/connect/"))


def test_a_token_is_shown_once(scene):
    client = signed_in(scene.student)
    answer = client.post("/tokens/new/", {"name": "ci", "read_only": "on", "subtree": scene.vision.pk})
    secret = re.search(r"tenure_[\w-]{40,}", answer.text)[0]
    assert (token_for(secret).read_only, token_for(secret).subtree) == (True, scene.vision)
    assert secret not in client.get("/tokens/").text


def test_a_clusters_token_is_never_shown_and_is_kept_when_left_empty(scene):
    client, url, sealed = signed_in(scene.operator), address(scene, "cluster-change"), scene.cluster.sealed_token
    assert "typed-secret" not in client.post(url, {"token": "typed-secret"}).text
    client.post(url, {"server": scene.cluster.server, "ca": scene.cluster.ca, "platform_namespaces": "b, a"})
    scene.cluster.refresh_from_db()
    assert (scene.cluster.sealed_token, scene.cluster.platform_namespaces) == (sealed, ["a", "b"])


def test_opening_a_notification_marks_it_read(scene):
    assert signed_in(scene.student).post(address(scene, "notification")).url == scene.note.link
    assert not scene.student.notifications.filter(read_at=None).exists()
