"""Adding, moving and deleting tenants, and moving namespaces between them."""

import copy
from collections import defaultdict
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Model, ProtectedError, Q

from tenants.clusters.models import Cluster
from tenants.lifecycle.layouts import Layout, check_room
from tenants.namespaces import actions as namespaces
from tenants.namespaces.models import Namespace, Refusal
from tenants.nodes import holders
from tenants.org import audit
from tenants.org.access import Actor, Right, require, require_from_above
from tenants.org.actions import tree
from tenants.org.errors import RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import AuditEntry, Tenant
from tenants.org.pushes import needs_push
from tenants.quota import shares
from tenants.quota.actions import give_defaults

MOST_NAMED = 5


@transaction.atomic
def create_tenant(*, actor: Actor, parent: Tenant, name: str) -> Tenant:
    """It starts with the parent's default quota for new children, if there is one."""
    lock_tree(parent)
    return store_tenant(actor, parent, name)


def store_tenant(actor: Actor, parent: Tenant, name: str) -> Tenant:
    """The caller holds the lock."""
    require(actor, Right.MANAGE, parent)
    tenant = tree.insert(parent, name)
    # A tenant's rows go with it when it moves, so they give other tenants by id and never by name.
    audit.record(actor, "tenant.created", tenant, new={"parent": parent.pk})
    give_defaults(actor, tenant, parent)
    needs_push(only=tenant)
    return tenant


def _forget_refusals(moved: Q) -> None:
    # They quote the figures of the old ancestors, which the new ones' people may not see.
    Refusal.objects.filter(moved).delete()


@transaction.atomic
def move_tenant(*, actor: Actor, tenant: Tenant, parent: Tenant) -> Tenant:
    """Move a subtree. Its usage moves with it, so the new ancestors must have room."""
    lock_tree(tenant, parent)
    if parent.pk == tenant.parent_id:
        require(actor, Right.MANAGE, tenant)
        return tenant
    layouts = {cluster: Layout.of(cluster) for cluster in Cluster.objects.all()}
    store_move(actor, copy.copy(tenant), parent)  # a refusal leaves the caller's object as it was
    for cluster, before in layouts.items():
        after = Layout.of(cluster)
        shares.check(cluster, before.shares, after.shares)
        check_room(cluster, before, after, parent.lineage)
    tenant.refresh_from_db()
    return tenant


def store_move(actor: Actor, tenant: Tenant, parent: Tenant) -> None:
    """The caller holds the lock, and checks quota and room afterwards."""
    require_from_above(actor, Right.MANAGE, tenant, "Moving")
    require(actor, Right.MANAGE, parent)
    tree.check_move(tenant, parent)
    old_parent, old_parent_id = tenant.parent, tenant.parent_id
    tree.reparent(tenant, parent)
    for cluster in Cluster.objects.filter(nodes__owner__isnull=False).distinct():
        holders.restate(cluster)
    _forget_refusals(Q(namespace__tenant__path__startswith=tenant.path))
    audit.record(actor, "tenant.moved_out", old_parent, tenant)
    audit.record(actor, "tenant.moved_in", tenant, old={"parent": old_parent_id}, new={"parent": parent.pk})
    needs_push(tenant)


def _listed(rows: Iterable[Model]) -> str:
    by_kind = defaultdict(list)
    for row in rows:
        by_kind[str(row._meta.verbose_name_plural)].append(row)
    return "; ".join(
        f"{kind}: {', '.join(sorted(map(str, found))[:MOST_NAMED])}" + (" and more" if found[MOST_NAMED:] else "")
        for kind, found in sorted(by_kind.items())
    )


@transaction.atomic
def delete_tenant(*, actor: Actor, tenant: Tenant) -> None:
    """Any row that protects a tenant stops this, and is named: its `str` must say nothing of another branch."""
    lock_tree(tenant)
    require_from_above(actor, Right.MANAGE, tenant, "Deleting")
    if tenant.parent is None:
        raise RuleBroken("The root cannot be deleted.")
    AuditEntry.objects.filter(tenant=tenant).update(tenant=tenant.parent)
    audit.record(actor, "tenant.deleted", tenant.parent, tenant)
    try:
        tenant.delete()
    except ProtectedError as error:
        raise RuleBroken(f"{tenant} still has {_listed(error.protected_objects)}. Move or delete them first.") from None
    needs_push()


@transaction.atomic
def move_namespace(*, actor: Actor, namespace: Namespace, tenant: Tenant) -> Namespace:
    """Hand a namespace to another tenant, which must have room for what runs there."""
    lock_tree(namespace, tenant)
    if tenant == namespace.tenant:
        require(actor, Right.MANAGE, tenant)
        return namespace
    before = Layout.of(namespace.cluster)
    store_namespace_move(actor, copy.copy(namespace), tenant)
    check_room(namespace.cluster, before, Layout.of(namespace.cluster), tenant.lineage)
    namespace.refresh_from_db()
    return namespace


def store_namespace_move(actor: Actor, namespace: Namespace, tenant: Tenant) -> None:
    """The caller holds the lock, and checks room afterwards."""
    old = namespace.tenant
    require(actor, Right.MANAGE, old, tenant)
    namespaces.change(namespace, tenant=tenant)
    namespace.memberships.update(tenant=tenant)
    _forget_refusals(Q(namespace=namespace))
    audit.record(actor, "namespace.moved_out", old, namespaces.subject(namespace))
    audit.record(actor, "namespace.moved_in", tenant, namespaces.subject(namespace))
