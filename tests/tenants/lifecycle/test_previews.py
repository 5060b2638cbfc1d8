import pytest

from tenants.lifecycle.previews import preview_move, preview_namespace_move, preview_quota
from tenants.org.errors import Forbidden, RuleBroken
from tenants.org.models import AuditEntry, Push, Tenant
from tenants.quota.models import Allocation
from tenants.sync.ledger import push_ledger
from tests.cast import acting, pod
from tests.tenants.reading import cpu


@pytest.fixture(autouse=True)
def running(campus):
    campus.quota(campus.root, 20)
    campus.quota(campus.science, 12, 10)
    campus.quota(campus.physics, 10)
    campus.sync(pod("vision", "a", "6"))


def preview(campus, person, **parts):
    return preview_quota(actor=acting(person), tenant=campus.physics, cluster=campus.cluster, quota={"cpu": parts})


def stored():
    return [list(model.objects.order_by("pk").values()) for model in (Tenant, Allocation, AuditEntry, Push)]


def test_a_cut_shows_who_would_be_over_and_foretells_the_real_figures(campus):
    before = stored()
    effects = preview(campus, campus.dean, limit=4).effects
    assert stored() == before
    assert [(e.tenant_name, e.over_limit) for e in effects] == [
        ("Physics", True),
        ("Vision Lab", True),
        ("Optics", False),
    ]

    campus.quota(campus.physics, 4)
    push_ledger(campus.cluster)
    for effect in effects:
        real = cpu(campus, Tenant.objects.get(pk=effect.tenant_id))
        assert (effect.limit, effect.available[1], effect.used) == ((10000, 4000), real.available, real.used)


def test_it_refuses_what_the_action_refuses(campus):
    with pytest.raises(RuleBroken):
        preview(campus, campus.dean, limit=13)
    with pytest.raises(Forbidden):
        preview(campus, campus.head, limit=11)


def test_it_shows_no_effect_on_a_branch_that_the_actor_cannot_read(campus):
    campus.person("both", "admin", campus.science)
    both = campus.person("both", "admin", campus.history)
    other = campus.tenant(campus.humanities, "Music")
    campus.namespace(other, "music")
    campus.sync(pod("vision", "a", "6"))

    def affected(person):
        effects = preview_move(actor=acting(person), tenant=campus.vision, parent=campus.history).effects
        return {effect.tenant_name for effect in effects}

    assert affected(campus.operator) - affected(both) == {"Music"}


def test_a_move_shows_who_gains_and_loses_access_and_moves_nothing(campus):
    before = stored()
    found = preview_move(actor=acting(campus.operator), tenant=campus.vision, parent=campus.history)

    assert [role.user for role in found.gain_access] == [campus.historian]
    assert [role.user for role in found.lose_access] == [campus.bursar, campus.dean, campus.head]
    assert (found.effects[0].tenant_name, found.effects[0].limit) == ("Vision Lab", (10000, 20000))
    assert stored() == before


def test_a_namespaces_move_shows_whose_room_and_access_change_and_moves_nothing(campus):
    campus.quota(campus.history, 7)
    before = stored()
    found = preview_namespace_move(actor=acting(campus.operator), namespace=campus.vision_ns, tenant=campus.history)

    room = {effect.tenant_name: effect.available for effect in found.effects}
    assert (room["History"], room["Vision Lab"]) == ((7000, 1000), (4000, 10000))
    assert [role.user for role in found.gain_access] == [campus.historian]
    assert {campus.student, campus.head} <= {role.user for role in found.lose_access}
    assert campus.visitor not in {role.user for role in found.lose_access}, "a role on the namespace goes with it"
    campus.vision_ns.refresh_from_db()
    assert (campus.vision_ns.tenant, stored()) == (campus.vision, before)
