import pytest

from tenants.lifecycle.people import offboard, preview_offboarding, reinstate, signed_in
from tenants.namespaces.models import Namespace
from tenants.org.access import SYSTEM, Right
from tenants.org.actions.roles import map_group
from tenants.org.actions.tree import set_personal_parent
from tenants.org.errors import Forbidden, NotFound, RuleBroken
from tenants.org.models import Tenant, User
from tenants.quota import requests
from tenants.quota.actions import set_child_default
from tests.cast import acting
from tests.tenants.reading import cpu, with_token


class TestPersonalTenants:
    def test_there_are_none_until_an_operator_turns_them_on(self, campus):
        signed_in(campus.student)

        assert not Tenant.objects.exclude(personal_for=None)

    def test_each_person_gets_one_with_the_default_quota_which_they_cannot_raise(self, campus):
        set_personal_parent(actor=SYSTEM, parent=campus.chemistry)
        set_child_default(actor=SYSTEM, tenant=campus.chemistry, cluster=campus.cluster, quota={"cpu": {"limit": 2}})
        for person in (campus.stranger, campus.stranger, campus.student):
            signed_in(person)
        own, theirs = campus.chemistry.children.order_by("pk")
        actor = acting(campus.stranger)

        assert (own.personal_for, cpu(campus, own).limit) == (campus.stranger, 2000)
        assert actor.can(Right.MANAGE, own)
        assert not (actor.can_from_above(Right.DELEGATE, own) or actor.sees(theirs))

    def test_a_tenant_that_has_their_name_already_is_not_handed_to_them(self, campus):
        set_personal_parent(actor=SYSTEM, parent=campus.chemistry)
        namesake = campus.tenant(campus.chemistry, campus.stranger.email)
        signed_in(campus.stranger)

        assert Tenant.objects.get(personal_for=campus.stranger) != namesake
        assert not acting(campus.stranger).sees(namesake)


class TestOffboarding:
    @pytest.fixture
    def leader(self, campus):
        campus.person("leader", "member", campus.history)
        with_token(campus.leader)
        asked = {"tenant": campus.vision, "cluster": campus.cluster, "quota": {"cpu": {"limit": 8}}, "reason": "More."}
        requests.ask(actor=acting(campus.leader), **asked)
        return campus.leader

    def test_the_preview_lists_what_goes_and_takes_nothing(self, campus, leader):
        plan = preview_offboarding(actor=acting(campus.operator), user=leader)

        assert (len(plan.memberships), len(plan.tokens), len(plan.requests)) == (2, 1, 1)
        assert (plan.left_without_admin, list(plan.unchecked_clusters)) == ([campus.vision], ["main"])
        assert leader.memberships.count() == 2

    def test_an_operator_ends_everything_and_deletes_no_namespace(self, campus, leader):
        offboard(actor=acting(campus.operator), user=leader)
        campus.cluster.refresh_from_db()

        assert not (leader.memberships.exists() or leader.tokens.exists() or leader.is_active)
        assert (campus.vision.requests.get().state, campus.cluster.departures) == ("withdrawn", 1)
        assert Namespace.objects.filter(delete_asked_at=None).count() == 4
        with pytest.raises(RuleBroken, match="was offboarded"):
            campus.person("leader", "member", campus.vision)

    def test_an_admin_ends_and_sees_only_what_is_in_their_subtree(self, campus, leader):
        done = offboard(actor=acting(campus.head), user=leader, under=campus.physics)

        assert ([role.tenant for role in done.memberships], done.tokens) == ([campus.vision], [])
        assert (leader.memberships.get().tenant, leader.is_active, leader.tokens.count()) == (campus.history, True, 1)
        with pytest.raises(NotFound):
            offboard(actor=acting(campus.head), user=campus.historian, under=campus.physics)
        with pytest.raises(Forbidden):
            offboard(actor=acting(campus.head), user=campus.student)

    @pytest.mark.parametrize("step", [preview_offboarding, offboard])
    def test_an_admin_is_told_of_a_role_that_would_come_back(self, campus, leader, step):
        map_group(actor=SYSTEM, group="lab", tenant=campus.optics, role="member")
        signed_in(leader, ["lab"])

        with pytest.raises(RuleBroken, match="would come back"):
            step(actor=acting(campus.head), user=leader, under=campus.physics)
        assert leader.memberships.count() == 3

    def test_the_last_operator_cannot_leave(self, campus):
        with pytest.raises(RuleBroken, match="last operator"):
            offboard(actor=acting(campus.operator), user=campus.operator)

    def test_a_sign_in_that_began_before_it_is_turned_away(self, campus):
        arriving = User.objects.get(pk=campus.student.pk)
        offboard(actor=SYSTEM, user=campus.student)

        with pytest.raises(Forbidden):
            signed_in(arriving, [])

    def test_someone_let_back_in_has_a_new_identity_and_only_their_personal_tenant(self, campus, leader):
        set_personal_parent(actor=SYSTEM, parent=campus.chemistry)
        signed_in(leader)
        key = leader.key
        offboard(actor=SYSTEM, user=leader)

        assert reinstate(actor=SYSTEM, user=leader).key != key
        assert leader.memberships.get().tenant.personal_for == leader
