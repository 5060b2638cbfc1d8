"""The tree: opened along the person's own branches, and loaded further a level at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portal.web.filters import Filters
from portal.web.lookups import actor_of, cluster_choice, resource_in, tenant_of
from portal.web.paging import PAGE_SIZE, page_of
from tenants.clusters.models import Cluster
from tenants.org import browsing
from tenants.org.access import Actor, Right
from tenants.org.models import Tenant, lineage_of
from tenants.quota import queries as quota
from tenants.quota.keys import known_keys
from tenants.quota.resources import title

MOST_BRANCHES_OPENED = 5


@dataclass
class Line:
    """A tenant's row, or with `next_page` the row that loads more of its children."""

    tenant: Tenant
    depth: int
    is_open: bool = False
    next_page: int = 0
    above: str = ""
    readable: bool = False
    standing: quota.Standing | None = None


def _filled(actor: Actor, lines: list[Line], cluster: Cluster | None, key: str) -> dict[str, Any]:
    tenants = {line.tenant for line in lines}
    standings = quota.standings(tenants, cluster, [key]) if cluster and tenants else {}
    for line in lines:
        line.readable = actor.can(Right.READ, line.tenant)
        line.standing = standings.get(line.tenant.pk, {}).get(key)
    return {"lines": lines, "key": key, "view": urlencode({"cluster": cluster or "", "resource": key})}


def _opened(actor: Actor, root: Tenant) -> list[Line]:
    own = sorted({held.path for held in actor.held})[:MOST_BRANCHES_OPENED]
    opened = {root.pk, *(pk for path in own for pk in lineage_of(path))}
    children = defaultdict(list)
    for child in browsing.first_children(actor, opened, PAGE_SIZE + 1):
        children[child.parent_id].append(child)

    def walk(tenant: Tenant, depth: int) -> Iterator[Line]:
        yield Line(tenant, depth, is_open=tenant.pk in opened)
        for child in children[tenant.pk][:PAGE_SIZE]:
            yield from walk(child, depth + 1)
        if len(children[tenant.pk]) > PAGE_SIZE:
            yield Line(tenant, depth + 1, next_page=2)

    return list(walk(root, 0))


def tree(request: HttpRequest) -> HttpResponse:
    actor, key, filters = actor_of(request), resource_in(request), Filters(request)
    choice = cluster_choice(request)
    cluster, words = choice["cluster"], filters.search("Find a tenant")
    if cluster:
        filters.choice("cluster", "Cluster", [(each.name, each.name) for each in choice["clusters"]], cluster.name)
        filters.choice("resource", "Resource", [(k, title(k)) for k in [*known_keys(actor, cluster), key]], key)
    context: dict[str, Any] = {"filters": filters, "words": words}
    lines = []
    if words:
        context["page"] = page = page_of(request, browsing.foldable(actor).filter(name__icontains=words))
        above = browsing.names_above(page.rows)
        lines = [Line(tenant, 0, above=" / ".join(above[tenant.pk])) for tenant in page.rows]
    elif root := browsing.foldable(actor).filter(parent=None).first():
        lines = _opened(actor, root)
        # The highest tenant that the person could set a limit under: the root, for an operator.
        top = next((line.tenant for line in lines if actor.can(Right.DELEGATE, line.tenant)), None)
        if top:
            context |= {"top": top, "scarce": quota.unlimited_scarce(top, choice["clusters"])}
            context["may_limit_top"] = actor.can_from_above(Right.DELEGATE, top)
    return render(request, "tree/tree.html", choice | context | _filled(actor, lines, cluster, key))


def branch(request: HttpRequest, pk: int) -> HttpResponse:
    """One page of a tenant's children, as rows to put under it."""
    actor, parent = actor_of(request), tenant_of(request, pk)
    page = page_of(request, browsing.foldable(actor).filter(parent=parent))
    lines = [Line(child, len(parent.lineage)) for child in page.rows]
    if page.has_next:
        lines.append(Line(parent, len(parent.lineage), next_page=page.number + 1))
    context = _filled(actor, lines, cluster_choice(request)["cluster"], resource_in(request))
    return render(request, "tree/lines.html", context)
