"""Who would be affected. A preview runs the real action and rolls it back, so it refuses what the action refuses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils import timezone

from tenants.clusters.models import Cluster
from tenants.lifecycle.layouts import Layout
from tenants.lifecycle.tenants import move_namespace, move_tenant
from tenants.namespaces.models import Namespace
from tenants.org import queries as org
from tenants.org.access import Actor, Right
from tenants.org.locks import lock_tree
from tenants.org.models import Membership, Tenant, lineage_of
from tenants.quota import rules
from tenants.quota.actions import set_quota
from tenants.quota.ledger import reader
from tenants.quota.resources import in_order
from tenants.quota.rules import Lineage

MOST_LISTED = 100


@dataclass
class Effect:
    """What changes for one tenant in one resource, as pairs of before and after. A limit of None is unbounded."""

    tenant_id: int
    tenant_name: str
    cluster: str
    key: str
    limit: tuple[int | None, int | None]  # effective
    guarantee: tuple[int | None, int | None]  # effective
    available: tuple[int | None, int | None]  # None also where use is unknown
    used: int | None

    @property
    def over_limit(self) -> bool:
        """It would be above its limit: nothing is stopped, but it cannot grow."""
        return self.used is not None and self.limit[1] is not None and self.used > self.limit[1]


@dataclass
class Preview:
    effects: list[Effect] = field(default_factory=list)  # those that matter most, first; tenants the actor can read
    more: int = 0  # effects left out of the list
    gain_access: list[Membership] = field(default_factory=list)
    lose_access: list[Membership] = field(default_factory=list)


_Tree = dict[int, tuple[str, Lineage]]


def _readable(actor: Actor) -> _Tree:
    rows = org.tenants_with(Actor(actor.user, actor.token), Right.READ).values_list("pk", "name", "path")
    return {pk: (name, lineage_of(path)) for pk, name, path in rows}


def _effects(cluster: Cluster, layouts: tuple[Layout, Layout], trees: tuple[_Tree, _Tree]) -> Iterator[Effect]:
    reading = reader.read(cluster.name, namespaces=layouts[1].owners)
    moved = layouts[0].owners != layouts[1].owners or any(trees[0].get(pk) != trees[1][pk] for pk in trees[1])
    working = {lineage[-1] for layout in layouts for lineage in layout.owners.values()}
    for key in sorted({*layouts[0].shares, *layouts[1].shares}, key=in_order):
        if not moved and layouts[0].shares.get(key) == layouts[1].shares.get(key):
            continue
        figures = [rules.effective(layout.shares.get(key, {})) for layout in layouts]
        counts = [layout.counts(key, reading) for layout in layouts]
        known = reading.counts(key)
        for pk in trees[0].keys() & trees[1].keys():
            old, new = (
                (
                    rules.ceiling(lineage, shares),
                    rules.guarantee_of(lineage, shares),
                    room[0] if known and (room := rules.room(lineage, shares, counted)) else None,
                )
                for lineage, shares, counted in zip((trees[0][pk][1], trees[1][pk][1]), figures, counts, strict=True)
            )
            # A change in what is free alone matters only where something could run.
            if old[:2] != new[:2] or (old[2] != new[2] and pk in working):
                used = counts[1].get(pk, rules.Count()).used if known else None
                limit, guarantee, available = zip(old, new, strict=True)
                yield Effect(pk, trees[1][pk][0], cluster.name, key, limit, guarantee, available, used)


def _try(actor: Actor, tenant: Tenant, clusters: list[Cluster], act: Callable[[Tenant], object]) -> Preview:
    with transaction.atomic():
        lock_tree(tenant)
        before, old_tree = [Layout.of(cluster) for cluster in clusters], _readable(actor)
        act(Tenant.objects.get(pk=tenant.pk))
        after, new_tree = [Layout.of(cluster) for cluster in clusters], _readable(actor)
        transaction.set_rollback(True)
    effects = [
        effect
        for cluster, old, new in zip(clusters, before, after, strict=True)
        for effect in _effects(cluster, (old, new), (old_tree, new_tree))
    ]
    effects.sort(key=lambda e: (e.tenant_id != tenant.pk, not e.over_limit, e.limit[0] == e.limit[1], e.tenant_name))
    return Preview(effects[:MOST_LISTED], max(0, len(effects) - MOST_LISTED))


def preview_quota(*, actor: Actor, tenant: Tenant, cluster: Cluster, quota: Any, priority_class: str = "") -> Preview:
    def act(copy: Tenant) -> None:
        set_quota(actor=actor, tenant=copy, cluster=cluster, quota=quota, priority_class=priority_class)

    return _try(actor, tenant, [cluster], act)


def preview_move(*, actor: Actor, tenant: Tenant, parent: Tenant) -> Preview:
    clusters = list(Cluster.objects.order_by("name"))
    preview = _try(actor, tenant, clusters, lambda copy: move_tenant(actor=actor, tenant=copy, parent=parent))
    return _with_access(preview, set(tenant.lineage[:-1]), set(parent.lineage))


def preview_namespace_move(*, actor: Actor, namespace: Namespace, tenant: Tenant) -> Preview:
    def act(copy: Tenant) -> None:
        move_namespace(actor=actor, namespace=Namespace.objects.get(pk=namespace.pk), tenant=copy)

    preview = _try(actor, tenant, [namespace.cluster], act)
    return _with_access(preview, set(namespace.tenant.lineage), set(tenant.lineage))


def _with_access(preview: Preview, old: set[int], new: set[int]) -> Preview:
    """`old` and `new` are the tenants from which roles are inherited, before and after."""
    roles = Membership.objects.in_force(timezone.now()).filter(tenant__in=old ^ new, namespace=None)
    for role in roles.select_related("user", "tenant").order_by("user__email"):
        (preview.gain_access if role.tenant_id in new else preview.lose_access).append(role)
    return preview
