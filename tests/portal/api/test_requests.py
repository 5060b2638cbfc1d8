"""Asking for more, answering, and hearing of it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.portal.api.callers import calling


@pytest.fixture
def ask(campus):
    campus.quota(campus.vision, "2")

    def ask(**more):
        body = {"tenant": campus.vision.pk, "cluster": "main", "quota": {"cpu": {"limit": 8}}, "reason": "A deadline"}
        return f"requests/{calling(campus.student).create('requests/', **body, **more)['id']}/"

    return ask


def test_a_request_waits_for_the_nearest_admin_until_it_is_passed_up(campus, ask):
    path, head, dean = ask(), calling(campus.head), calling(campus.dean)
    assert head.get(path)["waiting_for"] == calling(campus.student).get(f"tenants/{campus.vision.pk}/deciders/")
    assert [len(api.each("id", "requests/?waiting_for_me=true")) for api in (head, dean)] == [1, 0]
    passed = head.post(f"{path}pass-up/", note="Beyond us")
    assert passed["passed"] == [{"by": "head@example.edu", "note": "Beyond us"}]
    assert passed["waiting_for"]["tenant"] == campus.science.pk
    assert [len(api.each("id", "requests/?waiting_for_me=true")) for api in (head, dean)] == [0, 1]


def test_a_boost_is_approved_in_part_and_only_once(campus, ask):
    path, head = ask(until=(timezone.now() + timedelta(days=5)).isoformat()), calling(campus.head)
    assert head.get(path)["may_decide"]
    done = head.post(f"{path}approve/", quota={"cpu": {"limit": "5"}})
    assert (done["quota"], done["granted"]) == ({"cpu": {"limit": "8"}}, {"cpu": {"limit": "5"}})
    assert (done["waiting_for"], done["may_decide"]) == (None, False)
    cpu = head.get(f"tenants/{campus.vision.pk}/quota/main/")["cpu"]
    assert (cpu["limit"], cpu["allocations"][1]["ends_at"]) == ("5", done["until"])
    head.refused(409, "POST", f"{path}approve/")


def test_a_denial_needs_a_reason_and_reaches_the_requester(campus, ask):
    path, head, student = ask(), calling(campus.head), calling(campus.student)
    assert head.refused(400, "POST", f"{path}deny/")["attr"] == "answer"
    head.post(f"{path}deny/", answer="Next term")
    [note] = student.get("notifications/?unread=true")["results"]
    assert "Next term" in note["body"]
    assert note["url"].endswith(path)
    assert head.post("notifications/read/", ids=[note["id"]]) == {"marked": 0}
    assert student.get("me/")["unread_notifications"] == 1
    assert student.post("notifications/read/", ids=[note["id"]]) == {"marked": 1}
    assert student.get("me/")["unread_notifications"] == 0


def test_the_audit_trail_is_filtered_by_subtree_and_action(campus, ask):
    api = calling(campus.operator)
    api.post(f"{ask()}withdraw/")
    under = f"audit/?action=request.&under={campus.physics.pk}"
    assert api.each("action", under) == ["request.withdrawn", "request.made"]
    assert api.each("action", f"audit/?action=request.&under={campus.humanities.pk}") == []
