import pytest

from tenants.namespaces import queries as namespaces
from tenants.org import notifications, queries
from tenants.org.access import Right
from tenants.org.models import Tenant
from tests.cast import acting
from tests.tenants.reading import with_token

PEOPLE = ["operator", "dean", "head", "leader", "student", "viewer", "bursar", "visitor", "historian", "stranger"]
ABOVE_VISION = {"Organisation", "Science", "Physics"}


def names(rows):
    return {row.name for row in rows}


@pytest.mark.parametrize(
    ("person", "rights"),
    [
        ("viewer", "READ WORK"),
        ("student", "READ ASK WORK"),
        ("head", "READ ASK WORK MANAGE DELEGATE FINANCE"),
        ("dean", "READ ASK DELEGATE"),
        ("bursar", "READ FINANCE"),
        ("visitor", "ASK"),
        ("historian", ""),
    ],
)
def test_each_role_has_its_rights_all_the_way_down(campus, person, rights):
    actor = acting(getattr(campus, person))

    assert [right.name for right in Right if actor.can(right, campus.vision)] == rights.split()


def test_the_filters_agree_with_the_checks_for_everyone_and_every_token(campus):
    tenants = list(Tenant.objects.all())
    for person in (getattr(campus, name) for name in PEOPLE):
        seen = list(queries.tenants(acting(person)))
        for actor in [acting(person), *(with_token(person, subtree=top) for top in seen)]:
            assert set(queries.tenants(actor)) == {t for t in tenants if actor.sees(t)} <= set(seen)
            for right in (Right.READ, Right.MANAGE, Right.DELEGATE):
                allowed = {t for t in tenants if actor.can(right, t)}
                assert set(queries.tenants_with(actor, right)) == allowed
                assert allowed <= set(queries.tenants_with(acting(person), right))


def test_people_see_their_ancestors_and_no_other_branch(campus):
    student = acting(campus.student)

    assert names(queries.tenants(student)) == {*ABOVE_VISION, "Vision Lab"}
    assert set(queries.people(student)) == {campus.leader, campus.student, campus.viewer, campus.visitor}
    assert not queries.roles_on(student, campus.physics)
    assert not queries.tenants(acting(campus.stranger))


def test_a_role_on_one_namespace_opens_that_one(campus):
    visitor = acting(campus.visitor)

    assert names(namespaces.namespaces(visitor)) == {"vision"}
    assert list(queries.people(visitor)) == [campus.visitor]


@pytest.mark.parametrize("person", ["operator", "head"])
def test_a_confined_token_reaches_its_subtree_and_cannot_raise_its_top(campus, person):
    user = getattr(campus, person)
    with_token(user)
    notifications.notify([user], "event", "About Optics", link="/")
    actor = with_token(user, subtree=campus.vision)

    assert names(queries.tenants(actor)) == {*ABOVE_VISION, "Vision Lab"}
    assert names(namespaces.namespaces(actor)) == {"vision", "vision-data"}
    assert actor.can(Right.MANAGE, campus.vision)
    assert not (actor.is_operator or actor.can_from_above(Right.DELEGATE, campus.vision))
    assert (list(queries.tokens(actor)), list(notifications.of(actor))) == ([actor.token], [])


def test_being_an_operator_opens_no_namespace_in_the_cluster(campus):
    assert not namespaces.mine(acting(campus.operator))
    assert not namespaces.mine(acting(campus.dean))
    assert names(namespaces.mine(acting(campus.head))) == {"vision", "vision-data", "optics"}
