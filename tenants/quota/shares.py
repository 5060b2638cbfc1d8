"""From stored allocations to the figures that the rules work on, and from broken rules to sentences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

from django.db.models import Q

from tenants.clusters.models import Cluster
from tenants.org.errors import RuleBroken
from tenants.org.models import Tenant, lineage_of
from tenants.quota import rules
from tenants.quota.models import Allocation, Source
from tenants.quota.quantities import LARGEST, readable
from tenants.quota.resources import scoped, title, unscoped
from tenants.quota.rules import Lineage, Rule, Share, Shares

# By resource key (`cpu`, `cpu@urgent`), then by tenant.
SharesByKey = dict[str, dict[int, Share]]
MOST_NAMED = 8


def _bounded(figure: int) -> int:
    return max(0, min(figure, LARGEST))


def add_up(rows: Iterable[tuple[Lineage, str, str, int | None, int]]) -> SharesByKey:
    """Sum rows of (tenant's lineage, resource key, source, limit, guarantee)."""
    shares: SharesByKey = defaultdict(dict)
    added, delegated = [], Source.DELEGATED.value
    for row in rows:
        lineage, key, source, limit, guarantee = row
        if source == delegated:  # there is one at most, and nearly every row is one
            shares[key][lineage[-1]] = Share(lineage, limit, guarantee)
        else:
            added.append(row)
    for lineage, key, _, limit, guarantee in added:
        so_far = shares[key].get(lineage[-1], Share(lineage))
        total = None if so_far.limit is None else so_far.limit + (limit or 0)
        shares[key][lineage[-1]] = Share(lineage, total, so_far.guarantee + guarantee)
    for lineage, key, *_ in added:
        _, limit, guarantee = shares[key][lineage[-1]]
        shares[key][lineage[-1]] = Share(lineage, limit and _bounded(limit), _bounded(guarantee))
    return shares


def load(cluster: Cluster, now: datetime, where: Q | None = None) -> SharesByKey:
    rows = Allocation.objects.in_force(now).filter(where or Q(), cluster=cluster)
    columns = rows.values_list("tenant__path", "resource", "priority_class", "source", "limit", "guarantee")
    return add_up(
        (lineage_of(path), scoped(resource, scope), source, limit, guarantee)
        for path, resource, scope, source, limit, guarantee in columns
    )


def around(tenant: Tenant) -> Q:
    """The allocations that the rules tie to a tenant's: its ancestors', its siblings' and its subtree's."""
    near = Tenant.objects.filter(
        Q(path__startswith=tenant.path) | Q(pk__in=tenant.lineage) | Q(parent=tenant.parent_id or 0)
    )
    return Q(tenant__in=near)


@contextmanager
def checked(cluster: Cluster, tenant: Tenant, now: datetime) -> Iterator[None]:
    """Around a change to one tenant's allocations, under the lock: raises if the change breaks a rule."""
    before = load(cluster, now, around(tenant))
    yield
    check(cluster, before, load(cluster, now, around(tenant)))


def check(cluster: Cluster, before: SharesByKey, after: SharesByKey) -> None:
    for key, shares in after.items():
        if broken := rules.worsened(before.get(key, {}), shares):
            rule = broken[0][0]
            tenants = [tenant for other, tenant in broken if other is rule]
            raise RuleBroken(
                f"{title(key)} on {cluster}: {_explain(key, rule, tenants, shares)}", field=unscoped(key)[0]
            )


def _explain(key: str, rule: Rule, tenants: list[int], shares: Shares) -> str:
    def name(tenant: int) -> str:
        return Tenant.objects.get(pk=tenant).name

    def listed(amounts: Mapping[int, int | None]) -> str:
        shown = [f"{name(tenant)} {readable(key, amounts[tenant] or 0)}" for tenant in list(amounts)[:MOST_NAMED]]
        return ", ".join(shown) + (f" and {len(amounts) - MOST_NAMED} more" if len(amounts) > MOST_NAMED else "")

    if rule is Rule.GUARANTEE_WITHIN_LIMIT:
        share = shares[tenants[0]]
        return (
            f"{name(tenants[0])} would be guaranteed {readable(key, share.guarantee)}, "
            f"which is more than its limit of {readable(key, share.limit or 0)}."
        )
    if rule is Rule.LIMIT_WITHIN_ANCESTOR:
        above = rules.limit_above(shares[tenants[0]].lineage, shares)
        assert above
        return (
            f"no limit under {name(above[0])} can be more than its own, {readable(key, above[1])}, "
            f"but these would be: {listed({tenant: shares[tenant].limit for tenant in tenants})}."
        )
    parent, children = next(f for f in rules.guaranteed_children(shares).items() if f[0][-1] == tenants[0])
    return (
        f"{name(parent[-1])} would be guaranteed {readable(key, rules.guarantee_of(parent, shares) or 0)}, "
        f"but its sub-tenants {readable(key, sum(child.guarantee for child in children))} in all: "
        f"{listed({child.lineage[-1]: child.guarantee for child in children})}."
    )
