"""When GitLab is read, and what happens when it answers badly."""

import json
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput, Forbidden, RuleBroken
from tenants.org.models import AuditEntry, Membership
from tenants.sources.gitlab import actions, client, hooks, runs
from tenants.sources.models import Connection, Cue, Link
from tenants.sync.topics.sources import tasks
from tests.cast import acting
from tests.gitlab_server import GUEST, MAINTAINER, TOKEN, GitLabServer, event


@pytest.fixture
def pauses(monkeypatch):
    """Sleeping moves a stopped clock, which the stand-in reads too. Gives the lengths of the sleeps."""
    slept = []
    with time_machine.travel(timezone.now(), tick=False) as clock:
        monkeypatch.setattr(client.time, "sleep", lambda seconds: (slept.append(seconds), clock.shift(seconds)))
        yield slept


def test_250_projects_and_45_members_are_found_and_bad_syncs_remove_nothing(bio, gitlab, campus, pauses):
    for number in range(250):
        gitlab.project(f"project-{number}", bio.top)
    for number in range(44):
        bio.top.add(gitlab.user(f"member{number}"), MAINTAINER)
    run = bio.synced()
    assert (run.projects, run.people) == (250, 45)
    assert (campus.chemistry.namespaces.count(), campus.chemistry.memberships.count()) == (250, 45)
    written = AuditEntry.objects.count()

    for pattern, status, body, words in [
        (r"/projects\?.*\bpage=2", 500, b"Whoops", "500"),
        (r"/members/all", 429, b"Retry later", "429"),
        (r"/groups/1\?", 404, b"{}", "404"),
        (r"/groups/1/projects", 404, b"{}", "404"),
        (r"/groups/1/projects", 200, b"[]", "incomplete"),
        (r"/members/all\?", 200, b"[]", "incomplete"),
        (r".", 200, b"[]", "expected form"),
        (r"/groups/1/projects", 200, b"", "could not be read"),
        (r"/groups/1/projects", 200, b'{"message": "ok"}', "not a list"),
        (r"/descendant_groups", 200, b"<html>Sign in</html>", "could not be read"),
        (r".", 401, b"{}", "token may have expired"),
    ]:
        gitlab.faults.clear()
        gitlab.fail(pattern, status, body)
        assert words in bio.sync().error, (pattern, status)
        assert AuditEntry.objects.count() == written
        assert not Link.objects.exclude(held="").exists()

    assert campus.operator.notifications.filter(title__contains="keeps failing").count() == 1


def test_a_passing_fault_is_retried_and_a_429_is_waited_out(bio, gitlab, pauses):
    project = gitlab.project("code", bio.top)
    gitlab.fail("/groups/1/projects", 502, times=2)
    gitlab.fail("/members/all", 429, times=1, Retry_After=37)
    bio.synced()
    assert 37 in pauses
    assert bio.bound_in(project) == {"owner"}


def test_a_long_pause_that_gitlab_asks_for_puts_off_the_next_sync(bio, gitlab):
    gitlab.fail("/members/all", 429, Retry_After=3600)
    assert "pause of 3600 s" in bio.sync().error
    assert not runs.due_connections(timezone.now() + timedelta(minutes=59))
    assert runs.due_connections(timezone.now() + timedelta(minutes=61))


def test_a_full_sync_stays_within_the_rate_limit_and_comes_round_on_its_timer(bio, gitlab, pauses):
    for number in range(30):
        gitlab.group(f"group-{number}", bio.top)
    gitlab.members_limit = 12
    bio.change(rate_limit=12)

    assert (bio.synced().groups, gitlab.throttled) == (31, 0)
    assert not runs.due_connections(timezone.now() + timedelta(minutes=14))
    assert runs.due_connections(timezone.now() + timedelta(minutes=15))


@pytest.mark.parametrize("way", ["link", "redirect"])
def test_the_token_follows_nothing_to_another_host(bio, gitlab, way):
    for number in range(101):
        gitlab.project(f"project-{number}", bio.top)
    with GitLabServer() as other:
        if way == "link":
            gitlab.link_base = other.url
        else:
            gitlab.fail("/groups/1/projects", 302, Location=f"{other.url}/api/v4/groups/1/projects")
        assert "was not followed" in bio.sync().error
        assert other.calls == []


def test_a_hook_for_a_project_in_new_groups_makes_all_of_it_with_no_full_sync(bio, gitlab):
    bio.synced()
    lab = gitlab.group("lab", bio.top)
    project = gitlab.project("code", gitlab.group("team", lab))
    lab.add(gitlab.user("ada"), MAINTAINER)
    gitlab.calls.clear()

    bio.hook("project_create", project)

    assert bio.bound_in(project) == {"owner", "ada"}
    assert not [call for call in gitlab.calls if "/projects?" in call]
    bio.assert_settled()


def test_a_hook_is_only_a_cue(bio, gitlab):
    project, foreign = gitlab.project("code", bio.top), gitlab.project("code", gitlab.group("other"))
    bio.synced()

    bio.hook("project_destroy", project)
    bio.hook("project_create", foreign)

    assert (bio.bound_in(project), Link.objects.filter(kind="project").count()) == ({"owner"}, 1)
    gitlab.destroy(project)
    bio.hook("project_update", project)
    assert bio.bound_in(project) == set()


def test_a_member_hook_acts_at_once_and_then_has_the_subtree_read(bio, gitlab):
    lab = gitlab.group("lab", bio.top)
    team = gitlab.group("team", lab)
    moving, ada = gitlab.project("moving", team), team.add(lab.add(gitlab.user("ada"), MAINTAINER), GUEST)
    bio.synced()

    del lab.members[ada]
    moving.parent = bio.top
    bio.hook("user_remove_from_group", lab)
    assert bio.roles(ada) == set()
    tasks.sync(bio.connection.pk)

    assert bio.roles(ada) == {("bio/lab/team", "viewer")}
    assert bio.link(moving).namespace.tenant == bio.campus.chemistry
    bio.assert_settled()


def test_a_blocked_users_failed_sign_in_is_a_cue(bio):
    bio.synced()
    bio.owner.state = "blocked"
    bio.hook("user_failed_login", bio.owner)
    assert bio.roles(bio.owner) == set()


def test_a_hook_that_meets_a_fault_removes_nothing_and_is_tried_again(bio, gitlab):
    project = gitlab.project("code", bio.top)
    bio.synced()
    gitlab.fail(".", 404, times=1)
    project.add(gitlab.user("ada"), GUEST)

    bio.hook("user_add_to_team", project)
    assert bio.bound_in(project) == {"owner"}
    with time_machine.travel(timezone.now() + timedelta(seconds=3)):
        tasks.follow_cues(bio.connection.pk)

    assert (bio.bound_in(project), Cue.objects.count()) == ({"owner", "ada"}, 0)


def test_a_slow_full_sync_does_not_undo_what_a_later_hook_did(bio, gitlab, monkeypatch):
    project = gitlab.project("code", bio.top)
    ada = project.add(gitlab.user("ada"), MAINTAINER)
    bio.synced()
    read = runs.Reader.subtree

    def read_then_hook(reader, group_id):
        snapshot = read(reader, group_id)
        del project.members[ada]
        bio.hook("user_remove_from_team", project)
        return snapshot

    monkeypatch.setattr(runs.Reader, "subtree", read_then_hook)
    bio.synced()
    assert not Membership.objects.filter(user=bio.person(ada)).exists()


def test_hooks_need_the_current_secret_and_repeats_and_other_events_cost_nothing(bio, gitlab):
    old, new = bio.secret, actions.replace_hook_secret(actor=SYSTEM, connection=bio.connection)
    for wrong in (old, "", "é"):
        assert hooks.authenticate(wrong) is None
    connection = hooks.authenticate(new)

    ignored = [b"", b"[]", b'{"object_kind": "push"}', b'{"event_name": ["x"]}', b'{"event_name": "group_create"}']
    assert [hooks.receive(connection, body) for body in ignored] == [0] * len(ignored)
    for _ in range(3):
        hooks.receive(connection, json.dumps(event("group_rename", bio.top)).encode())
    assert Cue.objects.count() == 1


def test_secrets_are_sealed_and_stay_out_of_the_audit_trail(bio):
    bio.change(token=TOKEN)
    stored = str([*Connection.objects.values(), *AuditEntry.objects.values()])
    assert TOKEN not in stored
    assert bio.secret not in stored


def test_connecting_is_for_operators_and_says_what_is_wrong(bio, gitlab, campus):
    gitlab.group("lab", bio.top)
    gitlab.group("arts")
    with pytest.raises(Forbidden):
        actions.sync_now(actor=acting(campus.head), connection=bio.connection)
    for mistake, refusal, field in [
        ({"url": "ftp://127.0.0.1"}, BadInput, "url"),
        ({"token": "expired"}, BadInput, "token"),
        ({"group": "nowhere"}, BadInput, "group"),
        ({"group": "../users/1"}, BadInput, "group"),
        ({"roles": {"developer": "finance"}}, BadInput, "roles"),
        ({"minutes_between_syncs": 0}, BadInput, "minutes_between_syncs"),
        ({"group": "bio/lab"}, RuleBroken, "group"),
        ({"tenant": campus.science}, RuleBroken, "tenant"),
    ]:
        with pytest.raises(refusal) as caught:
            bio.connect(**{"group": "arts", "tenant": campus.history} | mistake)
        assert caught.value.field == field
