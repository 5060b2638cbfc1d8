from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tenants.lifecycle.people import signed_in
from tenants.namespaces.queries import roles_in
from tenants.org.access import SYSTEM, Right
from tenants.org.actions import roles
from tenants.org.errors import BadInput, Forbidden, RuleBroken
from tenants.org.models import AuditEntry, Push
from tests.cast import acting
from tests.tenants.reading import told

DAY = timedelta(days=1)


def add(campus, **changes):
    given = {"actor": acting(campus.leader), "tenant": campus.vision, "email": "new@example.edu", "role": "member"}
    return roles.add_member(**given | changes)


def test_an_invited_person_has_no_password_and_is_told(campus):
    user = add(campus, email=" New@Example.edu ").user

    assert (user.email, user.has_usable_password()) == ("new@example.edu", False)
    assert told(user) == ["leader@example.edu gave you the role member in Vision Lab"]
    with pytest.raises(RuleBroken, match="already has"):
        add(campus)


def test_bad_input_names_its_field(campus):
    for field, changes in [
        ("email", {"email": "a@example.edu\nBcc: b@example.edu"}),
        ("role", {"role": "owner"}),
        ("role", {"role": "admin", "namespace_id": campus.vision_ns.pk}),
        ("namespace", {"namespace_id": campus.history_ns.pk}),
        ("ends_at", {"ends_at": timezone.now()}),
    ]:
        with pytest.raises(BadInput) as refusal:
            add(campus, **changes)
        assert refusal.value.field == field


def test_anyone_gives_up_their_own_role_and_only_an_admin_takes_anothers(campus):
    with pytest.raises(Forbidden):
        roles.remove_member(actor=acting(campus.student), membership=campus.viewer.memberships.get())
    roles.remove_member(actor=acting(campus.student), membership=campus.student.memberships.get())

    assert not acting(campus.student).sees(campus.vision)


def test_a_role_ends_by_the_clock_with_one_warning_and_then_leaves_the_clusters(campus):
    user = add(campus, actor=SYSTEM, ends_at=timezone.now() + 10 * DAY).user
    for days in (1, 4, 5):
        roles.end_lapsed_roles(timezone.now() + days * DAY)
    assert len(told(user)) == 1

    Push.objects.all().delete()
    with time_machine.travel(timezone.now() + 10 * DAY):
        assert not acting(user).can(Right.READ, campus.vision)
        assert user.email not in str(roles_in([campus.vision_ns], timezone.now()))
        for _ in range(2):
            roles.end_lapsed_roles(timezone.now())

    assert told(user)[1:] == ["Your role member in Vision Lab has ended"]
    assert AuditEntry.objects.filter(action="role.ended").count() == 1
    assert Push.objects.get().namespaces_under == campus.vision.pk


def test_an_admin_whose_role_ends_cannot_make_it_last(campus):
    end = timezone.now() + 10 * DAY
    own = add(campus, role="admin", ends_at=end)
    actor = acting(own.user)

    for later in (None, end + DAY):
        with pytest.raises(Forbidden, match="outlasts"):
            roles.change_membership(actor=actor, membership=own, role="admin", ends_at=later)
        with pytest.raises(Forbidden, match="outlasts"):
            add(campus, actor=actor, ends_at=later)
    assert own.ends_at == end
    add(campus, actor=actor, ends_at=end)
    assert (
        roles.change_membership(actor=acting(campus.leader), membership=own, role="admin", ends_at=None).ends_at is None
    )


def test_an_admin_whose_role_ends_cannot_map_a_group_since_they_may_be_in_it(campus):
    locum = add(campus, role="admin", ends_at=timezone.now() + 10 * DAY).user
    for elsewhere in (campus.optics, campus.tenant(campus.vision, "Below")):
        add(campus, actor=SYSTEM, tenant=elsewhere, role="admin")

    with pytest.raises(Forbidden, match="outlast"):
        roles.map_group(actor=acting(locum), group="staff", tenant=campus.vision, role="admin")
    assert roles.map_group(actor=acting(locum), group="staff", tenant=campus.optics, role="admin")


def test_the_last_operator_stays(campus):
    with pytest.raises(RuleBroken, match="last operator"):
        roles.set_operator(actor=SYSTEM, user=campus.operator, is_operator=False)
    roles.set_operator(actor=SYSTEM, user=campus.dean, is_operator=True)

    assert not roles.set_operator(actor=SYSTEM, user=campus.operator, is_operator=False).is_operator


class TestGroups:
    @pytest.fixture
    def mapping(self, campus):
        mapping = roles.map_group(actor=acting(campus.leader), group="lab", tenant=campus.vision, role="member")
        signed_in(campus.student, ["lab"])
        return mapping

    def test_a_mapped_role_follows_the_claims_and_one_given_by_hand_stays(self, campus, mapping):
        held = []
        for groups in (["lab"], None, ["Lab"], ["lab", "lab"], []):
            signed_in(campus.student, groups)
            held.append(campus.student.memberships.count())

        assert held == [2, 2, 1, 2, 1]

    def test_it_goes_with_its_mapping_and_not_by_hand(self, campus, mapping):
        with pytest.raises(RuleBroken, match="would come back"):
            roles.remove_member(actor=SYSTEM, membership=mapping.memberships.get())
        roles.unmap_group(actor=acting(campus.leader), mapping=mapping)

        assert campus.student.memberships.get().mapping is None

    def test_nobody_maps_a_group_above_their_own_tenant(self, campus):
        with pytest.raises(Forbidden):
            roles.map_group(actor=acting(campus.leader), group="lab", tenant=campus.physics, role="admin")
