"""Delegating quota."""

from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from tenants.clusters.labels import GUEST
from tenants.clusters.models import Cluster
from tenants.org import audit
from tenants.org.access import Actor, Right, require, require_from_above
from tenants.org.errors import RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.org.pushes import needs_push
from tenants.quota import figures, rules, shares
from tenants.quota.figures import Figures
from tenants.quota.models import Allocation, Allocations, ChildDefault, Source
from tenants.quota.quantities import readable


def delegated_to(tenant: Tenant, cluster: Cluster, priority_class: str = "") -> dict[str, Allocation]:
    return {row.resource: row for row in _own(tenant, cluster, priority_class).filter(source=Source.DELEGATED)}


def _own(tenant: Tenant, cluster: Cluster, priority_class: str) -> Allocations:
    return Allocation.objects.filter(tenant=tenant, cluster=cluster, priority_class=priority_class)


def require_delegation(actor: Actor, tenant: Tenant, cluster: Cluster, priority_class: str, wanted: Figures) -> None:
    require_from_above(actor, Right.DELEGATE, tenant, "Setting the quota of")
    if not priority_class or actor.is_operator:
        return
    assert tenant.parent
    # A tenant inherits the class of guests from any ancestor, and every other class must be its own.
    above = tenant.parent.lineage if priority_class == GUEST else [tenant.parent.pk]
    held = Allocation.objects.filter(tenant__in=above, cluster=cluster, priority_class=priority_class)
    if held.filter(source=Source.DELEGATED, limit__gt=0).exists():
        return
    # Nothing above bounds it, and any limit at all opens a class. So what an operator gave can only be cut.
    own = delegated_to(tenant, cluster, priority_class)
    for resource, parts in wanted.items():
        old = own.get(resource, Allocation()).limit
        new = parts.get("limit", old)
        if new != old and (old is None or new is None or new > old):
            raise RuleBroken(f"{tenant.parent} holds no quota at priority {priority_class}, so has none to delegate.")


def _store(row: Allocation | ChildDefault, parts: dict[str, int | None], old: Figures, new: Figures) -> None:
    """Apply the parts that differ, noting them in `old` and `new`. A row that says nothing is not kept."""
    for part, amount in parts.items():
        if getattr(row, part) != amount:
            old.setdefault(row.resource, {})[part] = getattr(row, part)
            new.setdefault(row.resource, {})[part] = amount
            setattr(row, part, amount)
    if row.limit is not None or row.guarantee:
        row.save()
    elif row.pk:
        row.delete()


def _without_guarantees(wanted: Figures, current: dict[str, Allocation]) -> Figures:
    for resource, parts in wanted.items():
        limit = parts.get("limit", current[resource].limit if resource in current else None)
        if parts.get("guarantee") not in (None, 0, limit):
            raise RuleBroken("The root's guarantee is its limit. Set the limit alone.", field=resource)
    return {resource: {"limit": parts["limit"]} for resource, parts in wanted.items() if "limit" in parts}


def delegate(actor: Actor, tenant: Tenant, cluster: Cluster, priority_class: str, wanted: Figures) -> None:
    """Set the delegated allocation. The caller holds the lock and has checked the actor."""
    with shares.checked(cluster, tenant, timezone.now()):
        store_delegated(actor, tenant, cluster, priority_class, wanted)


def store_delegated(actor: Actor, tenant: Tenant, cluster: Cluster, priority_class: str, wanted: Figures) -> None:
    """`delegate`, as one step of a change that the caller checks as a whole."""
    current = delegated_to(tenant, cluster, priority_class)
    if tenant.parent_id is None:
        wanted = _without_guarantees(wanted, current)
    old: Figures = {}
    new: Figures = {}
    for resource, parts in wanted.items():
        blank = Allocation(tenant=tenant, cluster=cluster, resource=resource, priority_class=priority_class)
        _store(current.get(resource, blank), parts, old, new)
    if new:
        subject = f"{tenant} on {cluster}" + (f" at priority {priority_class}" if priority_class else "")
        audit.record(actor, "quota.set", tenant, subject, old=figures.written(old), new=figures.written(new))
        needs_push(only=tenant)


@transaction.atomic
def set_quota(*, actor: Actor, tenant: Tenant, cluster: Cluster, quota: Any, priority_class: str = "") -> None:
    """`quota` is as people write it (see `figures`). What it leaves out stays."""
    lock_tree(tenant)
    require_from_above(actor, Right.DELEGATE, tenant, "Setting the quota of")
    wanted = figures.parse(quota, priority_class)
    require_delegation(actor, tenant, cluster, priority_class, wanted)
    delegate(actor, tenant, cluster, priority_class, wanted)


@transaction.atomic
def end_boost(*, actor: Actor, allocation: Allocation) -> None:
    """End a boost early. As when it lapses, what it allowed below is scaled down and nothing is stopped."""
    lock_tree(allocation)
    require_from_above(actor, Right.DELEGATE, allocation.tenant, "Ending a boost of")
    if allocation.source != Source.BOOST:
        raise RuleBroken("Only a boost can be ended. Set the quota instead.")
    old = figures.written({allocation.resource: {"limit": allocation.limit, "guarantee": allocation.guarantee}})
    audit.record(actor, "boost.ended", allocation.tenant, f"{allocation.tenant} on {allocation.cluster}", old=old)
    allocation.delete()
    needs_push()


@transaction.atomic
def set_child_default(*, actor: Actor, tenant: Tenant, cluster: Cluster, quota: Any) -> None:
    """What the tenant's future children start with. Existing ones are not changed."""
    lock_tree(tenant)
    require(actor, Right.DELEGATE, tenant)
    current = {row.resource: row for row in tenant.child_defaults.filter(cluster=cluster)}
    above = shares.load(cluster, timezone.now(), Q(tenant__in=tenant.lineage))
    old: Figures = {}
    new: Figures = {}
    for resource, parts in figures.parse(quota).items():
        row = current.get(resource, ChildDefault(tenant=tenant, cluster=cluster, resource=resource))
        _store(row, parts, old, new)
        top = rules.ceiling(tenant.lineage, above[resource])
        if row.limit is not None and row.guarantee > row.limit:
            raise RuleBroken("The guarantee cannot be more than the limit.", field=resource)
        if top is not None and (row.limit or 0) > top:
            raise RuleBroken(f"That is more than {tenant} itself may use, {readable(resource, top)}.", field=resource)
    if new:
        subject = f"new children of {tenant} on {cluster}"
        audit.record(actor, "default.set", tenant, subject, old=figures.written(old), new=figures.written(new))


def give_defaults(actor: Actor, child: Tenant, parent: Tenant) -> None:
    """Delegate the parent's default quota to a new child, cut to what the parent still has."""
    defaults = list(parent.child_defaults.select_related("cluster"))
    for cluster in {default.cluster for default in defaults}:
        near = shares.load(cluster, timezone.now(), shares.around(child))
        wanted: Figures = {}
        for default in (default for default in defaults if default.cluster == cluster):
            known = near[default.resource]
            limit, guarantee = default.limit, default.guarantee
            if limit is not None and (top := rules.ceiling(parent.lineage, known)) is not None:
                limit = min(limit, top)
            if (bound := rules.guarantee_of(parent.lineage, known)) is not None:
                given = sum(share.guarantee for share in rules.guaranteed_children(known).get(parent.lineage, ()))
                guarantee = max(0, min(guarantee, bound - given))
            wanted[default.resource] = {
                "limit": limit,
                "guarantee": guarantee if limit is None else min(guarantee, limit),
            }
        delegate(actor, child, cluster, "", wanted)
