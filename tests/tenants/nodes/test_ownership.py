from decimal import Decimal

import pytest
from django.utils import timezone

from tenants.budgets import grants
from tenants.clusters.labels import GUEST
from tenants.lifecycle.tenants import delete_tenant, move_tenant
from tenants.nodes import queries
from tenants.nodes.ownership import change_nodes
from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput, Forbidden, RuleBroken, Unavailable
from tenants.quota.actions import delegated_to, set_quota
from tests.cast import acting
from tests.tenants.reading import cpu, told


def test_capacity_is_added_at_every_level_and_an_unset_limit_stays_unset(campus, bought):
    campus.quota(campus.root, 100)
    campus.quota(campus.vision, 2)
    figures = {
        t.name: (cpu(campus, t).limit, cpu(campus, t).guarantee) for t in (campus.root, campus.physics, campus.vision)
    }
    assert figures == {"Organisation": (116_000, 116_000), "Physics": (None, 16_000), "Vision Lab": (18_000, 16_000)}
    assert [row.note for row in cpu(campus, campus.vision).allocations] == ["gpu-1, gpu-2", ""]
    assert [row.note for row in cpu(campus, campus.physics).allocations] == [""]


def test_capacity_moves_with_its_owner(campus, bought):
    campus.quota(campus.humanities, 1)
    campus.quota(campus.vision, 1)
    move_tenant(actor=SYSTEM, tenant=campus.vision, parent=campus.humanities)
    assert (cpu(campus, campus.physics).guarantee, cpu(campus, campus.humanities).limit) == (0, 17_000)


def test_an_owner_cannot_be_deleted(campus, bought):
    change_nodes(actor=SYSTEM, nodes=bought, owner=campus.chemistry)
    with pytest.raises(RuleBroken, match="nodes: gpu-1, gpu-2"):
        delete_tenant(actor=SYSTEM, tenant=campus.chemistry)


def test_a_new_owner_does_not_inherit_the_last_ones_choices(campus, bought):
    change_nodes(actor=acting(campus.leader), nodes=bought, lend_when_idle=True, offered=True)
    node, _ = change_nodes(actor=SYSTEM, nodes=bought, owner=campus.history)
    assert (node.lend_when_idle, node.offered) == (False, False)


def test_a_change_is_all_or_nothing(campus, bought):
    with pytest.raises(BadInput, match="not a label"):
        change_nodes(actor=SYSTEM, nodes=bought, owner=campus.history, admin_labels={"rack": "a b"})
    assert campus.vision.nodes.count() == 2


def test_a_cluster_that_cannot_be_asked_about_daemon_sets_stops_an_assignment(campus, bought):
    shared = change_nodes(actor=SYSTEM, nodes=bought, owner=None)
    with pytest.raises(Unavailable, match="override"):
        change_nodes(actor=SYSTEM, nodes=shared, owner=campus.vision)


def test_only_an_operator_assigns_and_only_the_owner_lends(campus, bought, running):
    running()
    with pytest.raises(Forbidden):
        change_nodes(actor=acting(campus.leader), nodes=bought, owner=campus.optics)
    with pytest.raises(Forbidden, match="cannot sub-let"):
        change_nodes(actor=acting(campus.historian), nodes=bought[:1], lend_when_idle=True)
    with pytest.raises(RuleBroken, match="End that first"):
        change_nodes(actor=SYSTEM, nodes=bought, owner=None)


def test_another_branch_sees_the_hardware_and_learns_the_owner_only_from_an_offer(campus, bought):
    change_nodes(actor=SYSTEM, nodes=bought, asset_tag="A-1")
    change_nodes(actor=SYSTEM, nodes=bought[1:], offered=True)
    actor = acting(campus.historian)
    seen = queries.standings(actor, list(queries.nodes(actor))).values()
    assert [(each.status, each.owner, each.asset_tag) for each in seen] == [
        ("owned", None, ""),
        ("owned", campus.vision, ""),
    ]
    assert not queries.nodes(acting(campus.stranger))


def test_the_nearest_admins_of_the_old_and_the_new_owner_are_told(campus, bought):
    change_nodes(actor=SYSTEM, nodes=bought, owner=campus.history)
    assert told(campus.leader)[-1] == "Vision Lab no longer owns gpu-1 and 1 more"
    assert told(campus.historian)[-1] == "History now owns gpu-1 and 1 more"


def test_a_purchase_that_would_debit_nothing_is_refused(campus, bought):
    today = timezone.localdate()
    grant = grants.create_grant(
        actor=SYSTEM, tenant=campus.vision, name="Kit", amount=90, starts_on=today, ends_on=today
    )
    with pytest.raises(RuleBroken, match="gpu-1 already belongs to Vision Lab"):
        change_nodes(actor=SYSTEM, nodes=bought, owner=campus.vision, grant=grant, price=Decimal(10))


def test_quota_for_guests_is_delegated_from_any_ancestor_and_no_other_class_is(campus):
    def delegate(actor, tenant, name):
        set_quota(actor=actor, tenant=tenant, cluster=campus.cluster, quota={"cpu": {"limit": 4}}, priority_class=name)

    with pytest.raises(RuleBroken, match="has none to delegate"):
        delegate(acting(campus.head), campus.vision, GUEST)
    for name in (GUEST, "urgent"):
        delegate(SYSTEM, campus.root, name)
    delegate(acting(campus.head), campus.vision, GUEST)
    assert delegated_to(campus.vision, campus.cluster, GUEST)["cpu"].limit == 4000
    with pytest.raises(RuleBroken, match="has none to delegate"):
        delegate(acting(campus.head), campus.vision, "urgent")
