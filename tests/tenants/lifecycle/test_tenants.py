import contextlib

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from tenants.lifecycle.tenants import create_tenant, delete_tenant, move_namespace, move_tenant
from tenants.org import audit
from tenants.org.access import SYSTEM, Right
from tenants.org.actions.tree import rename_tenant
from tenants.org.errors import Forbidden, NotFound, RuleBroken, Unavailable
from tenants.org.models import Tenant
from tenants.quota.actions import set_child_default
from tenants.quota.ledger.connection import redis
from tenants.quota.models import Allocation
from tenants.sync.ledger import push_ledger
from tests.cast import acting, pod
from tests.tenants.reading import cpu


def move(tenant, parent, actor=SYSTEM):
    return move_tenant(actor=actor, tenant=tenant, parent=parent)


def chain(campus, top, levels):
    for _ in range(levels):
        top = campus.tenant(top, "Team")
    return top


def test_siblings_differ_in_name_whatever_the_case_and_slugs_never_change(campus):
    campus.tenant(campus.science, "Ökologie")
    with pytest.raises(RuleBroken, match="is called"):
        campus.tenant(campus.science, "öKOLOGIE")
    with pytest.raises(RuleBroken, match="is called"):
        rename_tenant(actor=SYSTEM, tenant=campus.chemistry, name="physics")
    twin = campus.tenant(campus.history, "Optics")
    with pytest.raises(RuleBroken, match="is called"):
        move(twin, campus.physics)

    assert rename_tenant(actor=SYSTEM, tenant=twin, name="Lenses").slug == "optics-2"


def test_the_tree_is_sixteen_levels_deep_at_most(campus):
    fourteenth = chain(campus, campus.history, 11)
    move(campus.physics, fourteenth)

    with pytest.raises(RuleBroken, match="would make it 17"):
        campus.tenant(campus.vision, "Team")
    with pytest.raises(RuleBroken, match="would make it 17"):
        move(campus.physics, campus.tenant(fourteenth, "Team"))


@pytest.mark.parametrize(("tenant", "parent"), [("science", "science"), ("science", "vision"), ("root", "history")])
def test_nothing_moves_under_itself(campus, tenant, parent):
    with pytest.raises(RuleBroken, match="under itself"):
        move(getattr(campus, tenant), getattr(campus, parent))


def test_a_move_takes_an_admin_above_it_and_at_the_new_parent(campus):
    campus.person("leader", "admin", campus.history)
    with pytest.raises(Forbidden):
        move(campus.vision, campus.history, acting(campus.leader))
    with pytest.raises(NotFound):
        move(campus.vision, campus.history, acting(campus.head))

    assert move(campus.vision, campus.optics, acting(campus.head)).parent == campus.optics


def test_use_and_inherited_roles_follow_a_move(campus):
    campus.sync(pod("vision", "a", "3"))
    move(campus.physics, campus.history)
    push_ledger(campus.cluster)

    assert [cpu(campus, t).used for t in (campus.science, campus.humanities, campus.vision)] == [0, 3000, 3000]
    assert acting(campus.historian).can(Right.MANAGE, campus.vision)
    assert not acting(campus.dean).sees(campus.vision)


def test_after_a_move_neither_branch_reads_of_the_other_in_the_audit_trail(campus):
    move(campus.vision, campus.history)

    def read_by(person):
        return str(list(audit.entries(acting(person)).values("subject", "old", "new")))

    assert "Vision Lab" in read_by(campus.historian) and "Physics" not in read_by(campus.historian)
    assert "Vision Lab" in read_by(campus.head) and "History" not in read_by(campus.head)


class TestRoom:
    @pytest.fixture(autouse=True)
    def running(self, campus):
        campus.quota(campus.humanities, 5)
        campus.sync(pod("vision", "a", "3"), pod("history", "b", "2"), pod("optics", "c", "1m"))

    def test_exactly_enough_is_enough_and_the_next_move_counts_it_before_the_ledger_does(self, campus):
        move(campus.vision, campus.history)

        with pytest.raises(RuleBroken, match="no room in Humanities"):
            move(campus.optics, campus.history)

    def test_a_refused_move_changes_nothing_even_in_the_callers_objects(self, campus):
        campus.quota(campus.humanities, 4)
        path = campus.vision.path
        with pytest.raises(RuleBroken, match="no room"):
            move(campus.vision, campus.history)
        with pytest.raises(RuleBroken, match="no room"):
            move_namespace(actor=SYSTEM, namespace=campus.vision_ns, tenant=campus.history)

        assert (campus.vision.path, campus.vision_ns.tenant) == (path, campus.vision)
        assert Tenant.objects.get(namespaces=campus.vision_ns).path == path

    def test_what_is_guaranteed_to_others_is_not_room(self, campus):
        campus.quota(campus.humanities, 5, 5)
        campus.quota(campus.history, None, 3)

        with pytest.raises(RuleBroken, match="1 more guaranteed"):
            move(campus.vision, campus.humanities)

    def test_an_ancestor_that_is_over_its_limit_does_not_stop_a_move_within_it(self, campus):
        campus.quota(campus.science, 1)

        assert move(campus.vision, campus.chemistry).parent == campus.chemistry

    def test_with_use_unknown_a_move_under_a_limit_waits(self, campus):
        redis().flushall()
        with pytest.raises(Unavailable):
            move(campus.vision, campus.history)

        assert move(campus.vision, campus.chemistry).parent == campus.chemistry

    def test_a_namespace_takes_its_use_and_its_own_roles_along(self, campus):
        assert move_namespace(actor=SYSTEM, namespace=campus.vision_ns, tenant=campus.history).tenant == campus.history
        push_ledger(campus.cluster)

        assert (cpu(campus, campus.vision).used, cpu(campus, campus.history).used) == (0, 5000)
        assert not acting(campus.visitor).sees(campus.vision)


def test_only_an_empty_tenant_is_deleted_and_its_audit_trail_stays(campus):
    for tenant, why in ((campus.root, "root"), (campus.physics, "Optics, Vision Lab"), (campus.optics, "namespaces")):
        with pytest.raises(RuleBroken, match=why):
            delete_tenant(actor=SYSTEM, tenant=tenant)
    team = create_tenant(actor=acting(campus.leader), parent=campus.vision, name="Team")
    with pytest.raises(Forbidden):
        delete_tenant(actor=acting(campus.person("own", "admin", team)), tenant=team)
    delete_tenant(actor=acting(campus.leader), tenant=team)

    kept = audit.entries(acting(campus.leader)).filter(subject="Team")
    assert [entry.action for entry in kept] == ["tenant.deleted", "tenant.created"]


def test_a_refused_delete_names_a_few_of_each_kind_and_moves_no_audit_row(campus):
    for name in "FEDCBA":
        campus.tenant(campus.optics, name)
    trail = list(audit.entries(SYSTEM).values())

    with pytest.raises(RuleBroken, match="has namespaces: optics; tenants: A, B, C, D, E and more"):
        delete_tenant(actor=SYSTEM, tenant=campus.optics)
    assert list(audit.entries(SYSTEM).values()) == trail


def broken_rules():
    """Judged from the stored rows, with none of the product's arithmetic."""
    tenants = {tenant.pk: tenant for tenant in Tenant.objects.all()}
    limit, guarantee = (dict(Allocation.objects.values_list("tenant", part)) for part in ("limit", "guarantee"))
    for pk, tenant in tenants.items():
        if tenant.path != f"{tenants[tenant.parent_id].path if tenant.parent_id else '/'}{pk}/":
            yield "path", tenant
        above = [limit[other] for other in tenant.lineage[:-1] if limit.get(other) is not None]
        if limit.get(pk) is not None and not guarantee[pk] <= limit[pk] <= min([limit[pk], *above]):
            yield "limit", tenant
        bound = guarantee.get(pk, 0) if tenant.parent_id else limit.get(pk)
        if bound is not None and sum(guarantee.get(c.pk, 0) for c in tenants.values() if c.parent_id == pk) > bound:
            yield "children", tenant


_any = st.integers(0, 7)
_kinds = st.sampled_from(["quota", "quota", "move", "move", "add", "default", "delete"])


@settings(max_examples=25)
@given(st.lists(st.tuples(_kinds, _any, _any, st.none() | st.integers(0, 12), _any), min_size=12, max_size=20))
def test_no_sequence_of_edits_and_moves_breaks_a_rule(campus, steps):
    with transaction.atomic():
        figures = {"root": (12, None), "science": (10, 8), "physics": (8, 5), "vision": (6, 3), "humanities": (4, 3)}
        for name, (limit, guarantee) in figures.items():
            campus.quota(Tenant.objects.get(pk=getattr(campus, name).pk), limit, guarantee)
        campus.sync()
        for number, (kind, first, second, limit, guarantee) in enumerate(steps):
            tenants = list(Tenant.objects.order_by("pk"))
            tenant, other = tenants[-first % len(tenants)], tenants[second % len(tenants)]
            with contextlib.suppress(RuleBroken):
                if kind == "quota":
                    campus.quota(tenant, limit, guarantee if tenant.parent_id else None)
                elif kind == "move":
                    move(tenant, other)
                elif kind == "add":
                    campus.tenant(other, f"Team {number}")
                elif kind == "default":
                    quota = {"cpu": {"limit": limit, "guarantee": guarantee}}
                    set_child_default(actor=SYSTEM, tenant=other, cluster=campus.cluster, quota=quota)
                else:
                    delete_tenant(actor=SYSTEM, tenant=tenant)
            assert list(broken_rules()) == []
        transaction.set_rollback(True)
