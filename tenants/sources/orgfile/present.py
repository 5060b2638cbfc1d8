"""What a subtree holds now of the things that the file speaks of, read in a few queries."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.utils import timezone

from tenants.namespaces.models import Namespace
from tenants.org import queries as org
from tenants.org.access import Actor, Right
from tenants.org.errors import BadInput, Forbidden
from tenants.org.models import GroupMapping, Membership, Tenant
from tenants.quota.figures import Figures
from tenants.quota.models import Allocation, ChildDefault, Source

# By tenant, then by cluster's name and priority class.
FiguresByTenant = dict[int, dict[tuple[str, str], Figures]]


def administered(actor: Actor) -> list[Tenant]:
    """The tops of the subtrees that the actor administers."""
    tops = [org.root()] if actor.is_operator else list(Tenant.objects.filter(path__in=actor.paths(Right.MANAGE)))
    if not tops:
        raise Forbidden("The organisation file is for those who have the role admin in some tenant.")
    return tops


def only_administered(actor: Actor) -> Tenant:
    tops = administered(actor)
    if len(tops) > 1:
        choices = ", ".join(f"{top.pk} ({top})" for top in tops[:10])
        raise BadInput(f"You administer several tenants. Say which: {choices}.", field="subtree")
    return tops[0]


def _by_tenant(rows: Iterable[tuple[Any, ...]]) -> FiguresByTenant:
    found: FiguresByTenant = defaultdict(lambda: defaultdict(dict))
    for tenant, cluster, resource, limit, guarantee, priority_class in rows:
        found[tenant][cluster, priority_class][resource] = {"limit": limit, "guarantee": guarantee}
    return found


class Present:
    """Each part is read when it is first asked for."""

    _FIGURES = ("tenant", "cluster__name", "resource", "limit", "guarantee")

    def __init__(self, top: Tenant) -> None:
        self.top, self._within = top, {"tenant__path__startswith": top.path}

    @cached_property
    def tenants(self) -> dict[int, Tenant]:
        return org.subtree(self.top).select_related("personal_for").in_bulk()

    @cached_property
    def children(self) -> dict[int | None, list[Tenant]]:
        found = defaultdict(list)
        for tenant in sorted(self.tenants.values(), key=lambda tenant: tenant.name.casefold()):
            found[tenant.parent_id].append(tenant)
        return found

    @cached_property
    def quota(self) -> FiguresByTenant:
        rows = Allocation.objects.filter(source=Source.DELEGATED, **self._within)
        return _by_tenant(rows.values_list(*self._FIGURES, "priority_class"))

    @cached_property
    def child_defaults(self) -> FiguresByTenant:
        rows = ChildDefault.objects.filter(**self._within).values_list(*self._FIGURES)
        return _by_tenant((*row, "") for row in rows)

    @cached_property
    def roles(self) -> dict[tuple[int, int | None], dict[tuple[str, str], Membership]]:
        """Those given by hand: by tenant and namespace, then by role and address."""
        found: dict[tuple[int, int | None], dict[tuple[str, str], Membership]] = defaultdict(dict)
        rows = Membership.objects.in_force(timezone.now()).filter(mapping=None, origin=None, **self._within)
        for row in rows.select_related("user"):
            found[row.tenant_id, row.namespace_id][row.role, row.user.email] = row
        return found

    @cached_property
    def groups(self) -> dict[int, dict[tuple[str, str], GroupMapping]]:
        found: dict[int, dict[tuple[str, str], GroupMapping]] = defaultdict(dict)
        for row in GroupMapping.objects.filter(**self._within):
            found[row.tenant_id][row.role, row.group] = row
        return found

    @cached_property
    def namespaces(self) -> dict[int, list[Namespace]]:
        found = defaultdict(list)
        rows = Namespace.objects.filter(**self._within).select_related("cluster").defer("applied")
        for row in sorted(rows, key=lambda row: (row.cluster.name, row.name)):
            found[row.tenant_id].append(row)
        return found

    def place(self, tenant: Tenant) -> str:
        below = tenant.lineage[len(self.top.lineage) :] or (tenant.pk,)
        return " / ".join(self.tenants[pk].name for pk in below)
