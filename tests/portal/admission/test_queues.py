"""Pods reach their own queue and stay there, and admission keeps every limit that the scheduler cannot."""

import base64

import orjson
import pytest
from django.conf import settings
from django.utils import timezone

from portal.local.processes import free_port
from tenants.clusters.encryption import unseal
from tenants.lifecycle.tenants import move_tenant
from tenants.org.access import SYSTEM
from tenants.quota.ledger.connection import Ledger
from tenants.schedulers import actions, measured, names, queries
from tenants.schedulers.models import Queue, Queueing
from tests.cast import pod

PERSON = {"username": "system:serviceaccount:tenure-people:person-1"}
CONTROLLER = {"username": "system:serviceaccount:kube-system:job-controller"}
NO_REDIS = f"redis://127.0.0.1:{free_port()}"


@pytest.fixture
def ask(campus, post):
    def put(question, found, old=None, user=PERSON, resource="pods", redis_url=None, secret=None, **more):
        request = {
            "uid": "review",
            "resource": {"group": "", "resource": resource},
            "namespace": found["metadata"]["namespace"],
            "operation": "UPDATE" if old else "CREATE",
            "userInfo": user,
            "object": found,
            "oldObject": old,
        }
        path = f"/{question}/main/{secret or unseal(campus.cluster.sealed_secret)}"
        return post(path, orjson.dumps({"request": request | more}), redis_url)[1]["response"]

    return put


def switch(campus, scheduler, *pods, **state):
    """Leave the database as workers and the observer would."""
    settled = {"scheduler": scheduler, "holder": scheduler, "steering_since": timezone.now(), "counted": True}
    Queueing.objects.update_or_create(cluster=campus.cluster, defaults=settled | {"error": "", "outside": {}} | state)
    for name, parent in queries.parent_queues(campus.cluster, scheduler).items():
        Queue.objects.update_or_create(namespace=campus.cluster.namespaces.get(name=name), defaults={"parent": parent})
    campus.sync(*pods)


def changes(response):
    return {step["path"]: step["value"] for step in orjson.loads(base64.b64decode(response["patch"]))}


def variant(found, spec=None, **metadata):
    return found | {"metadata": found["metadata"] | metadata, "spec": found["spec"] | (spec or {})}


def test_admission_keeps_just_the_limits_that_pods_outside_their_queues_count_against(campus, review):
    campus.quota(campus.physics, 10)
    campus.quota(campus.vision, 2)
    campus.quota(campus.vision, 3, resource="pods")
    switch(campus, "kueue", pod("optics", "earlier", "6"), outside={"optics": 1})
    assert review(pod("vision", "waits", "4"))["allowed"]
    assert "left in Physics" in review(pod("vision", "more", "1"))["status"]["message"]
    switch(campus, "kueue")
    assert [review(pod("vision", name, "50"))["allowed"] for name in "abc"] == [True, True, False]


@pytest.mark.parametrize(
    "state", [{"counted": False}, {"error": "refused"}, {"scheduler": ""}, {"steering_since": None}]
)
def test_admission_enforces_compute_unless_the_scheduler_is_known_to(campus, review, state):
    campus.quota(campus.vision, 2)
    switch(campus, "kueue")
    Queueing.objects.update(**state)
    campus.sync()
    assert not review(pod("vision", "large", "3"))["allowed"]


def test_no_label_steers_a_pod_into_another_queue_or_application(campus, ask):
    switch(campus, "yunikorn")
    theirs = changes(ask("yunikorn", variant(pod("optics", "a"), labels={"applicationId": "train"})))
    stolen = theirs["/metadata/labels"][names.APPLICATION]
    for key in (names.APPLICATION, "applicationId", "spark-app-selector"):
        for part in ("labels", "annotations"):
            asked = {key: stolen, names.ASKED_QUEUE: "root.other"}
            mine = changes(ask("yunikorn", variant(pod("vision", "a"), **{part: asked})))
            labels = mine["/metadata/labels"]
            assert labels[names.APPLICATION].startswith(labels[names.STAMP]) and labels[names.APPLICATION] != stolen
            assert names.ASKED_QUEUE not in labels and mine["/spec/schedulerName"] == "yunikorn"
            assert (
                mine["/metadata/annotations"][names.ASKED_QUEUE] == "root.tenure._science._physics._vision-lab.vision"
            )
    # A gang's placeholders, and a second pass of the webhook, carry the id that was given out.
    assert changes(ask("yunikorn", variant(pod("optics", "b"), labels=theirs["/metadata/labels"]))) == theirs
    assert "nodeName" in ask("yunikorn", variant(pod("vision", "a"), {"nodeName": "n"}))["status"]["message"]


def test_a_moved_namespace_waits_for_its_queue_and_then_starts_new_applications(campus, ask, review):
    campus.quota(campus.humanities, 2)
    switch(campus, "yunikorn")
    since, before = Queueing.objects.get().steering_since, changes(ask("yunikorn", pod("vision", "a")))
    move_tenant(actor=SYSTEM, tenant=campus.vision, parent=campus.humanities)
    campus.sync()
    assert ask("yunikorn", pod("vision", "a"))["status"]["code"] == 503
    assert not review(pod("history", "large", "3"))["allowed"]
    switch(campus, "yunikorn", steering_since=since)
    after = changes(ask("yunikorn", pod("vision", "a")))
    assert after["/metadata/labels"][names.APPLICATION] != before["/metadata/labels"][names.APPLICATION]


def test_steering_fails_closed(campus, ask):
    switch(campus, "yunikorn")
    assert ask("yunikorn", pod("vision", "a"), redis_url=NO_REDIS)["status"]["code"] == 503
    assert ask("yunikorn", pod("vision", "a"), secret="wrong")["status"]["code"] == 403


def test_only_pods_that_kueue_has_taken_are_admitted(ask):
    plain = pod("vision", "a")

    def owned(kind):
        return variant(plain, labels={names.POD_SET: "main"}, ownerReferences=[{"kind": kind, "controller": True}])

    assert ask("queued", variant(plain, {"schedulingGates": [{"name": names.GATE}]}))["allowed"]
    assert ask("queued", owned("Job"), user=CONTROLLER)["allowed"]
    for found, user in ((plain, CONTROLLER), (owned("Job"), PERSON), (owned("ReplicaSet"), CONTROLLER)):
        assert "Kueue did not take this pod" in ask("queued", found, user=user)["status"]["message"]
    assert not ask("queued", owned("Job"), resource="jobs")["allowed"]
    assert ask("queued", owned("CronJob"), resource="jobs")["allowed"]


def test_a_tenant_cannot_free_a_pod_from_its_queue_or_grow_it(ask):
    tied = {names.STAMP: "s", names.QUEUE_NAME: "default"}
    old = variant(pod("vision", "a", "2"), {"schedulingGates": [{"name": names.GATE}]}, labels=tied)
    ungated = variant(old, {"schedulingGates": []})
    for new in (ungated, variant(old, labels={names.STAMP: "s"}), variant(old, labels=tied | {names.APPLICATION: "x"})):
        assert not ask("queued", new, old)["allowed"]
    assert ask("queued", variant(old, labels=tied | {"mine": "1"}), old)["allowed"]
    assert ask("queued", ungated, old, user=CONTROLLER)["allowed"]
    resized = [ask("queued", pod("vision", "a", cpu), old, subResource="resize")["allowed"] for cpu in "13"]
    assert resized == [True, False]


def test_writes_count_against_every_level_with_a_limit(campus, ask):
    campus.quota(campus.physics, 3, resource="writes-per-minute")
    campus.quota(campus.vision, 2, resource="writes-per-minute")
    campus.sync()
    assert ask("writes", pod("vision", "a"), dryRun=True)["allowed"]
    spaces = ["vision", "vision-data", "vision", "optics", "optics", "history"]
    answers = [ask("writes", pod(space, "a")) for space in spaces]
    assert [answer["allowed"] for answer in answers] == [True, True, False, True, False, True]
    status = answers[2]["status"]
    assert status["code"] == 429 and 55 <= status["details"]["retryAfterSeconds"] <= 61
    assert "Vision Lab may create or update 2 objects a minute" in status["message"]
    assert "Physics" in answers[4]["status"]["message"]


def test_a_write_stops_counting_after_a_minute(campus, ask):
    campus.quota(campus.vision, 2, resource="writes-per-minute")
    campus.sync()
    ledger = Ledger("main")
    now = ledger.redis.time()[0]
    ledger.redis.hset(f"{ledger.prefix}writes:{campus.vision.pk}", mapping={now - 61: 100, now - 40: 1})
    assert ask("writes", pod("vision", "a"))["allowed"]
    assert 15 <= ask("writes", pod("vision", "a"))["status"]["details"]["retryAfterSeconds"] <= 21


def test_the_limit_on_writes_spares_controllers_and_clean_up_and_fails_open(campus, ask):
    campus.quota(campus.vision, 0, resource="writes-per-minute")
    campus.sync()
    old = variant(pod("vision", "a"), {"replicas": 3}, finalizers=["example.edu/keep"])
    for user in (PERSON, {"username": "system:serviceaccount:vision:default"}, {"username": "oidc:ada@example.edu"}):
        assert not ask("writes", variant(old, {"replicas": 4}), old, user=user)["allowed"]
    for new in (variant(old, finalizers=[]), variant(old, {"replicas": 0}), variant(old, {"suspend": True})):
        assert ask("writes", new, old)["allowed"]
    assert ask("writes", old, variant(old, deletionTimestamp="2030-01-01T00:00:00Z"))["allowed"]
    for way in ({"user": CONTROLLER}, {"redis_url": NO_REDIS}, {"secret": "wrong"}):
        assert ask("writes", old, **way)["allowed"]


@pytest.fixture
def scores(campus, post):
    address = actions.start_extender(actor=SYSTEM, cluster=campus.cluster).split(settings.TENURE_ADMISSION_URL)[1]
    campus.sync()
    capacity = {"cpu": 10_000, "memory": 1000}
    loads = {"busy": (6000, 0), "quiet": (1000, 0), "swapping": (0, 900)}
    nodes = {name: ({"cpu": cpu, "memory": memory}, capacity) for name, (cpu, memory) in loads.items()}
    measured.store(campus.cluster, nodes, {})

    own = address.partition('"')[0] + "/prioritize"

    def of(name, path=own):
        status, answer = post(path, orjson.dumps({"Pod": pod("vision", name, "3"), "NodeNames": [*loads, "new"]}))
        return [each["Score"] for each in answer] if status == 200 else status

    return of


def test_the_extender_scores_by_the_fuller_of_cpu_and_memory_allowing_for_pods_just_placed(campus, scores):
    assert scores("a") == scores("a") == [4, 9, 1, 5]
    assert scores("b") == [4, 6, 1, 5]
    now = timezone.now().timestamp()
    seen = {"a": ("busy", now), "b": ("quiet", now - measured.JUST_PLACED_SECONDS - 1)}
    size = {"cpu": 3000, "memory": 0}
    measured.note_placed(campus.cluster, {uid: measured.Placed(node, size, at) for uid, (node, at) in seen.items()})
    assert scores("c") == [1, 9, 1, 5]


def test_the_extender_answers_only_to_its_present_secret(campus, scores):
    assert scores("a", f"/extender/main/{unseal(campus.cluster.sealed_secret)}/prioritize") == 403
    actions.stop_extender(actor=SYSTEM, cluster=campus.cluster)
    campus.sync()
    assert scores("a") == 403
