"""The arithmetic of one resource on one cluster. No I/O, and only integers."""

import enum
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

Lineage = tuple[int, ...]


class Share(NamedTuple):
    """A tenant's figures, all sources together."""

    lineage: Lineage
    limit: int | None = None
    guarantee: int = 0


# By tenant. One that is missing has no limit and no guarantee.
Shares = Mapping[int, Share]


class Count(NamedTuple):
    """What a tenant's subtree uses, and its load: that, plus the guarantees below it that stand idle."""

    used: int = 0
    load: int = 0


class Rule(enum.Enum):
    GUARANTEE_WITHIN_LIMIT = enum.auto()
    LIMIT_WITHIN_ANCESTOR = enum.auto()
    CHILDREN_WITHIN_GUARANTEE = enum.auto()


def limit_above(lineage: Lineage, shares: Shares) -> tuple[int, int] | None:
    """The nearest ancestor that has a limit, and that limit."""
    for tenant in reversed(lineage[:-1]):
        if (share := shares.get(tenant)) and share.limit is not None:
            return tenant, share.limit
    return None


def ceiling(lineage: Lineage, shares: Shares) -> int | None:
    """The effective limit: the least from here to the root."""
    limits = (share.limit for tenant in lineage if (share := shares.get(tenant)))
    return min((limit for limit in limits if limit is not None), default=None)


def guarantee_of(lineage: Lineage, shares: Shares) -> int | None:
    """None is unbounded. The root's guarantee is its limit."""
    share = shares.get(lineage[-1], Share(lineage))
    return share.limit if len(lineage) == 1 else share.guarantee


def guaranteed_children(shares: Shares) -> dict[Lineage, list[Share]]:
    """By parent, parents before their children."""
    families = defaultdict(list)
    for share in sorted((s for s in shares.values() if s.guarantee and len(s.lineage) > 1), key=lambda s: s.lineage):
        families[share.lineage[:-1]].append(share)
    return dict(sorted(families.items(), key=lambda family: len(family[0])))


def violations(shares: Shares) -> dict[tuple[Rule, int], int]:
    """By how much each rule is broken at each tenant."""
    excess = {}
    for tenant, share in shares.items():
        if share.limit is not None:
            excess[Rule.GUARANTEE_WITHIN_LIMIT, tenant] = share.guarantee - share.limit
            if above := limit_above(share.lineage, shares):
                excess[Rule.LIMIT_WITHIN_ANCESTOR, tenant] = share.limit - above[1]
    for parent, children in guaranteed_children(shares).items():
        if (bound := guarantee_of(parent, shares)) is not None:
            excess[Rule.CHILDREN_WITHIN_GUARANTEE, parent[-1]] = sum(c.guarantee for c in children) - bound
    return {where: amount for where, amount in excess.items() if amount > 0}


def worsened(before: Shares, after: Shares) -> list[tuple[Rule, int]]:
    """What an edit breaks. The clock can break rules too, and that must not block the edits that mend them."""
    standing = violations(before)
    return [where for where, amount in violations(after).items() if amount > standing.get(where, 0)]


def effective(shares: Shares) -> dict[int, Share]:
    """The same tree with guarantees cut to what can be honoured: within the ceiling, and scaled to fit the parent's."""
    fitted = dict(shares)
    for parent, children in guaranteed_children(shares).items():
        tops = [ceiling(child.lineage, shares) for child in children]
        wanted = [c.guarantee if top is None else min(c.guarantee, top) for c, top in zip(children, tops, strict=True)]
        bound, total = guarantee_of(parent, fitted), sum(wanted)
        for child, amount in zip(children, wanted, strict=True):
            scaled = amount if bound is None or total <= bound else amount * bound // total
            fitted[child.lineage[-1]] = child._replace(guarantee=scaled)
    return fitted


def counts(shares: Shares, usage: Iterable[tuple[Lineage, int]]) -> dict[int, Count]:
    """Every level's count from scratch, given effective shares and what runs in each tenant's own namespaces."""
    used: dict[int, int] = defaultdict(int)
    load: dict[int, int] = defaultdict(int)
    levels = set()
    for lineage, amount in [*usage, *((share.lineage, 0) for share in shares.values())]:
        load[lineage[-1]] += amount
        for depth, tenant in enumerate(lineage, 1):
            used[tenant] += amount
            levels.add(lineage[:depth])
    for lineage in sorted(levels, key=len, reverse=True):
        if len(lineage) > 1:
            load[lineage[-2]] += max(load[lineage[-1]], shares.get(lineage[-1], Share(lineage)).guarantee)
    return {tenant: Count(used[tenant], load[tenant]) for tenant in used}


def room(lineage: Lineage, shares: Shares, counted: Mapping[int, Count]) -> tuple[int, int] | None:
    """The most that could be admitted now, and the tenant whose limit says so. None if nothing limits it.

    `reserve.lua` must decide the same inside Redis; a property test holds the two together.
    """
    least = None
    idle = 0  # guarantees below this level that stand idle: growth into them does not raise its load
    for tenant in reversed(lineage):
        if share := shares.get(tenant):
            used, load = counted.get(tenant, Count())
            if share.limit is not None:
                left = max(0, min(share.limit - used, max(0, share.limit - load) + idle))
                if least is None or left < least[0]:
                    least = left, tenant
            idle += max(0, share.guarantee - load)
    return least


def overfilled(shares: Shares, before: Mapping[int, Count], after: Mapping[int, Count]) -> list[int]:
    """The levels that a move would push past their limit."""
    return [
        tenant
        for tenant, share in shares.items()
        if share.limit is not None
        and any(
            new > max(old, share.limit)
            for old, new in zip(before.get(tenant, Count()), after.get(tenant, Count()), strict=True)
        )
    ]
