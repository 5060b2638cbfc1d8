"""What a sync makes of GitLab's groups, projects and members."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from tenants.lifecycle.people import offboard, reinstate
from tenants.namespaces.models import Namespace
from tenants.org.access import SYSTEM
from tenants.org.actions import roles, tree
from tenants.org.errors import Forbidden, NotFound, RuleBroken
from tenants.org.models import Membership, Tenant, User
from tenants.org.names import DNS_LABEL
from tenants.sources.gitlab import actions, queries
from tenants.sources.models import Link
from tests.cast import acting, pod
from tests.gitlab_server import DEVELOPER, GUEST, MAINTAINER, OWNER, PLANNER, REPORTER
from tests.tenants.sources.following import Following


def test_groups_become_tenants_and_projects_namespaces(bio, gitlab):
    lab = gitlab.group("lab", bio.top, name="Cell Lab 🧫")
    project = gitlab.project("imaging", gitlab.group("team", lab))
    gitlab.project("theirs", gitlab.group("other")).shared_with[bio.top] = DEVELOPER

    run = bio.synced()

    namespace = bio.link(project).namespace
    assert (namespace.name, namespace.tenant.parent.name) == ("team-imaging", "Cell Lab 🧫")
    assert namespace.tenant.parent.parent == bio.campus.chemistry
    assert (run.groups, run.projects) == (3, 1)
    bio.assert_settled()


def test_a_preview_lists_what_the_sync_then_does_and_changes_nothing(campus, gitlab):
    bio = Following(campus, gitlab, enabled=False)
    project = gitlab.project("imaging", gitlab.group("lab", bio.top))
    counts = [model.objects.count() for model in (Tenant, Namespace, Membership, User, Link)]

    preview = bio.synced()
    bio.hook("project_create", project)

    assert (preview.cause, len(preview.changes)) == ("preview", 3)
    assert counts == [model.objects.count() for model in (Tenant, Namespace, Membership, User, Link)]
    bio.change(enabled=True)
    assert bio.synced().changes == preview.changes


def test_levels_give_roles_by_a_table_that_can_be_edited(bio, gitlab):
    levels = (MAINTAINER, DEVELOPER, REPORTER, GUEST, PLANNER, 35)
    people = [bio.top.add(gitlab.user(f"level{level}"), level) for level in levels]

    def given():
        bio.synced()
        return [role for user in (bio.owner, *people) for _, role in bio.roles(user) or [("", None)]]

    assert given() == ["admin", "member", "viewer", "viewer", "viewer", None, None]
    bio.change(roles={"developer": "member", "guest": None})
    assert given() == ["admin", "member", "member", "viewer", None, None, None]


def test_a_role_is_given_once_where_it_starts_and_again_only_if_it_is_higher_or_lasts_longer(bio, gitlab):
    lab = gitlab.group("lab", bio.top)
    project, invited = gitlab.project("code", lab), gitlab.group("partners")
    rising = lab.add(bio.top.add(gitlab.user("rising"), GUEST), MAINTAINER)
    staying = lab.add(bio.top.add(gitlab.user("staying"), GUEST, "2999-01-01"), DEVELOPER)
    boss, partner = project.add(gitlab.user("boss"), OWNER), invited.add(gitlab.user("partner"), OWNER)
    project.shared_with[invited] = REPORTER

    bio.synced()

    assert bio.roles(bio.owner) == {("bio", "admin")}
    assert bio.roles(rising) == {("bio", "viewer"), ("bio/lab", "member")}
    assert bio.roles(staying) == {("bio", "viewer"), ("bio/lab", "viewer")}
    assert (bio.roles(boss), bio.roles(partner)) == ({("bio/lab/code", "member")}, {("bio/lab/code", "viewer")})
    assert bio.person(boss).memberships.get().namespace == bio.link(project).namespace


def test_blocked_expired_and_removed_members_lose_access(bio, gitlab):
    project = gitlab.project("code", bio.top)
    names = ("blocked", "expired", "removed", "awaiting", "ending")
    blocked, expired, removed, awaiting, ending = (project.add(gitlab.user(name), MAINTAINER) for name in names)
    bio.synced()
    assert bio.bound_in(project) == {"owner", *names}

    blocked.state, today = "ldap_blocked", datetime.now(UTC).date()
    project.add(expired, MAINTAINER, today.isoformat())
    project.add(ending, MAINTAINER, (today + timedelta(days=1)).isoformat())
    project.add(awaiting, MAINTAINER, membership_state="awaiting")
    del project.members[removed]
    bio.synced()

    assert bio.bound_in(project) == {"owner", "ending"}
    roles.end_lapsed_roles(timezone.now() + timedelta(days=1))
    assert bio.bound_in(project) == {"owner"}


def test_bots_get_nothing_and_people_who_are_named_like_them_do(bio, gitlab):
    bot = bio.top.add(gitlab.user("group_1_bot_5f3a", bot=True), MAINTAINER)
    joker = bio.top.add(gitlab.user("project_7_bot"), MAINTAINER)
    bio.synced()
    bio.assert_settled()
    assert (bio.roles(bot), bio.roles(joker)) == (set(), {("bio", "member")})


def test_roles_given_by_hand_stay_and_synced_ones_cannot_be_edited(bio, gitlab):
    user = bio.top.add(gitlab.user("ada"), MAINTAINER)
    bio.synced()
    with pytest.raises(RuleBroken, match="comes from bio in GitLab"):
        roles.remove_member(actor=SYSTEM, membership=bio.person(user).memberships.get())
    own = roles.add_member(actor=SYSTEM, tenant=bio.campus.chemistry, email=bio.person(user).email, role="member")

    del bio.top.members[user]
    bio.synced()

    assert list(bio.person(user).memberships.all()) == [own]


def test_offboarding_holds_against_a_sync_until_they_are_reinstated(bio):
    bio.synced()
    offboard(actor=SYSTEM, user=bio.person(bio.owner))
    bio.assert_settled()
    assert bio.roles(bio.owner) == set()

    reinstate(actor=SYSTEM, user=bio.person(bio.owner))
    bio.synced()
    assert bio.roles(bio.owner) == {("bio", "admin")}


def test_paths_that_are_alike_get_distinct_valid_stable_names_in_any_order(bio, gitlab):
    groups = {path: gitlab.group(path, bio.top) for path in ("bio", "bio-lab", "kube")}
    paths = ["bio/lab-x", "bio-lab/x", "bio/lab_x", "kube/system", f"bio/{'a' * 63}1", f"bio/{'a' * 63}2", "kube/._"]
    projects = [gitlab.project(path.split("/")[1], groups[path.split("/")[0]]) for path in paths]

    def names():
        bio.synced()
        return [bio.link(project).namespace.name for project in projects]

    with transaction.atomic():
        first = names()
        gitlab.reverse = True
        assert names() == first
        transaction.set_rollback(True)

    assert names() == first
    assert first[:4] == ["bio-lab-x", "bio-lab-x-2", "bio-lab-x-3", "ns-kube-system"]
    assert len(set(first)) == len(paths)
    assert all(DNS_LABEL.fullmatch(name) for name in first)


def test_a_renamed_project_keeps_its_namespace_when_a_new_one_takes_its_path(bio, gitlab):
    first = gitlab.project("thesis", bio.top)
    bio.synced()
    namespace = bio.link(first).namespace

    first.path = "old-thesis"
    second = gitlab.project("thesis", bio.top)
    bio.synced()

    assert (bio.link(first).namespace, bio.link(first).path) == (namespace, "bio/old-thesis")
    assert (bio.link(first).namespace.name, bio.link(second).namespace.name) == ("bio-thesis", "bio-thesis-2")


def test_groups_follow_renames_swaps_and_transfers_and_count_up_on_a_clash(bio, gitlab):
    by_hand = bio.campus.tenant(bio.campus.chemistry, "Taken")
    left, right, taken = (gitlab.group(name, bio.top) for name in ("left", "right", "taken"))
    inner = gitlab.group("inner", left, name="Taken")
    project = gitlab.project("code", inner)
    left.add(gitlab.user("lefty"), MAINTAINER)
    bio.synced()
    namespace, tenant = bio.link(project).namespace, bio.link(left).tenant

    left.name, right.name = "right", "left"
    inner.parent = bio.top
    bio.synced()

    assert [bio.link(g).tenant.name for g in (left, right, taken, inner)] == ["right", "left", "taken (2)", "Taken (3)"]
    assert (bio.link(left).tenant, bio.link(project).namespace) == (tenant, namespace)
    assert (bio.link(inner).tenant.parent, bio.bound_in(project)) == (by_hand.parent, {"owner"})
    bio.assert_settled()

    inner.parent, left.parent, right.parent = bio.top, right, inner
    bio.synced()
    assert bio.link(left).tenant.parent.parent == bio.link(inner).tenant


def test_a_transfer_with_no_room_closes_the_namespace_until_there_is_some(bio, gitlab, campus):
    big, small = gitlab.group("big", bio.top), gitlab.group("small", bio.top)
    big.add(gitlab.user("before"), MAINTAINER)
    small.add(gitlab.user("after"), MAINTAINER)
    project = gitlab.project("code", big)
    bio.synced()
    campus.quota(bio.link(small).tenant, 1)
    campus.sync(pod("big-code", "work", cpu="2"))

    project.parent = small
    [problem] = bio.sync().problems

    assert "no room in small" in problem
    assert bio.bound_in(project) == set()
    campus.quota(bio.link(small).tenant, 2)
    bio.synced()
    assert bio.bound_in(project) == {"owner", "after"}


@pytest.mark.parametrize("how", ["destroyed", "marked", "group marked", "group destroyed", "transferred out"])
def test_what_disappears_loses_all_access_and_is_held_not_deleted(bio, gitlab, campus, how):
    lab = gitlab.group("lab", bio.top)
    project, other = gitlab.project("code", gitlab.group("team", lab)), gitlab.project("other", bio.top)
    member = project.add(gitlab.user("ada"), MAINTAINER)
    bio.synced()
    wanted = bio.link(project).namespace.wanted

    {
        "destroyed": lambda: gitlab.destroy(project),
        "marked": project.mark_for_deletion,
        "group marked": lab.mark_for_deletion,
        "group destroyed": lambda: gitlab.destroy(lab),
        "transferred out": lambda: setattr(lab, "parent", gitlab.group("elsewhere")),
    }[how]()
    bio.synced()

    namespace = bio.link(project).namespace
    assert (bio.bound_in(project), bio.roles(member), bio.bound_in(other)) == (set(), set(), {"owner"})
    assert (namespace.delete_asked_at, namespace.wanted > wanted) == (None, True)
    assert bio.link(project) in queries.held(acting(bio.person(bio.owner)))
    assert not queries.held(acting(campus.historian))
    assert bio.person(bio.owner).notifications.count() == 1
    bio.assert_settled()


def test_what_is_restored_gets_its_namespace_and_access_back(bio, gitlab):
    lab = gitlab.group("lab", bio.top)
    project = gitlab.project("code", lab)
    project.add(gitlab.user("ada"), GUEST)
    bio.synced()
    lab.mark_for_deletion()
    bio.synced()

    lab.marked, lab.path = None, "lab"
    bio.synced()

    assert (bio.link(project).namespace.name, bio.bound_in(project)) == ("lab-code", {"owner", "ada"})


def test_an_admin_can_keep_what_is_held_as_an_ordinary_namespace(bio, gitlab, campus):
    project = gitlab.project("code", bio.top)
    viewer = bio.top.add(gitlab.user("viewer"), GUEST)
    bio.synced()
    with pytest.raises(RuleBroken, match="not held"):
        actions.keep(actor=SYSTEM, link=bio.link(project))
    gitlab.destroy(project)
    bio.synced()

    for outsider, refusal in ((campus.historian, NotFound), (bio.person(viewer), Forbidden)):
        with pytest.raises(refusal):
            actions.keep(actor=acting(outsider), link=bio.link(project))
    actions.keep(actor=acting(bio.person(bio.owner)), link=bio.link(project))

    assert not Link.objects.filter(namespace=Namespace.objects.get(name="bio-code")).exists()
    bio.assert_settled()


def test_personal_projects_go_to_the_personal_tenants_of_members(bio, gitlab, campus):
    tree.set_personal_parent(actor=SYSTEM, parent=campus.history)
    ada, outsider = bio.top.add(gitlab.user("ada"), GUEST), gitlab.user("outsider")
    project, foreign = gitlab.project("toy", ada), gitlab.project("toy", outsider)
    project.add(gitlab.user("friend"), MAINTAINER)
    bio.synced()

    namespace = bio.link(project).namespace
    assert (namespace.name, namespace.tenant.personal_for) == ("ada-toy", bio.person(ada))
    assert bio.bound_in(project) == {"ada", "friend"}
    bio.hook("project_create", foreign)
    assert not Link.objects.filter(path="outsider/toy").exists()
    bio.assert_settled()

    bio.change(personal_projects="everyone")
    ada.state = "blocked"
    bio.synced()
    assert (bio.bound_in(project), bio.bound_in(foreign)) == (set(), {"outsider"})
    with pytest.raises(Forbidden):
        actions.keep(actor=acting(bio.person(ada)), link=bio.link(project))

    project.parent = bio.top
    bio.synced()
    assert (bio.link(project).namespace, bio.bound_in(project)) == (namespace, {"owner", "friend"})


def test_a_group_that_is_too_deep_is_reported_and_the_rest_goes_ahead(bio, gitlab):
    group = bio.top
    for depth in range(15):
        group = gitlab.group(f"level{depth}", group)
    gitlab.project("deep", group)
    shallow = gitlab.project("shallow", bio.top)

    [problem] = bio.sync().problems

    assert "level13: The tree can be 16 levels deep" in problem
    assert list(Link.objects.filter(kind="project")) == [bio.link(shallow)]


def test_where_people_sign_in_elsewhere_members_are_matched_by_confirmed_address(bio, gitlab, campus, settings):
    settings.TENURE_OIDC_ISSUER = "https://sso.example.edu"
    known = bio.top.add(gitlab.user("stu", email="Student@example.edu"), MAINTAINER)
    new = bio.top.add(gitlab.user("new", email="new@example.edu"), MAINTAINER)
    bio.synced()

    assert (bio.person(known), bio.person(new).email) == (campus.student, "new@example.edu")
    assert campus.student.memberships.filter(tenant=campus.chemistry, role="member").exists()
    assert User.objects.filter(email__endswith=".invalid").get() == bio.person(bio.owner)
    gitlab.calls.clear()
    bio.assert_settled()
    assert not [call for call in gitlab.calls if "/users/" in call]


@pytest.mark.parametrize("keep_roles", [False, True])
def test_disconnecting_deletes_nothing_and_reconnecting_makes_nothing_twice(bio, gitlab, keep_roles):
    project = gitlab.project("code", gitlab.group("lab", bio.top))
    bio.synced()

    actions.disconnect(actor=SYSTEM, connection=bio.connection, keep_roles=keep_roles)

    assert bio.bound_in(project) == ({"owner"} if keep_roles else set())
    bio.connection, _ = bio.connect(enabled=True)
    assert {change["kind"] for change in bio.synced().changes} == {"role"}


def test_a_project_keeps_its_namespace_when_it_moves_to_another_connected_group(bio, gitlab, campus):
    project, arts = gitlab.project("code", bio.top), gitlab.group("arts")
    arts.add(gitlab.user("painter"), OWNER)
    bio.synced()
    project.parent = arts
    bio.synced()

    bio.connection, _ = bio.connect(group="arts", tenant=campus.history, enabled=True)
    bio.synced()

    namespace = bio.link(project).namespace
    assert (namespace.name, namespace.tenant, bio.bound_in(project)) == ("bio-code", campus.history, {"painter"})


def test_a_project_that_becomes_personal_while_personal_tenants_are_off_is_held_and_syncs_go_on(bio, gitlab):
    project = gitlab.project("code", bio.top)
    bio.synced()
    project.parent = bio.owner
    bio.synced()
    assert "personal tenants are off" in bio.link(project).held


def test_an_empty_list_of_members_does_not_close_a_personal_project(bio, gitlab, campus):
    tree.set_personal_parent(actor=SYSTEM, parent=campus.history)
    project = gitlab.project("toy", bio.owner)
    bio.synced()
    gitlab.fail(r"/projects/1/members/all\?", 200, b"[]")
    assert "incomplete" in bio.sync().error
    assert bio.bound_in(project) == {"owner"}


def test_one_sync_finds_the_personal_project_of_someone_who_is_only_in_a_later_project(bio, gitlab, campus):
    tree.set_personal_parent(actor=SYSTEM, parent=campus.history)
    gitlab.project("toy", ada := gitlab.user("ada"))
    gitlab.project("code", bio.top).add(ada, GUEST)
    bio.synced()
    bio.assert_settled()


def test_what_disappeared_while_it_was_disconnected_is_held_after_reconnecting(bio, gitlab):
    project = gitlab.project("code", bio.top)
    bio.synced()
    actions.disconnect(actor=SYSTEM, connection=bio.connection)
    gitlab.destroy(project)
    bio.connection, _ = bio.connect(enabled=True)
    bio.synced()
    assert bio.bound_in(project) == set()


def test_a_bot_that_could_not_be_asked_about_at_first_loses_its_role_later(bio, gitlab):
    bot = bio.top.add(gitlab.user("group_1_bot_5f3a", bot=True), MAINTAINER)
    gitlab.fail("/users/", 403, times=1)
    bio.synced()
    bio.synced()
    assert bio.roles(bot) == set()
    bio.assert_settled()
