"""The tree as a scheduler needs it: effective figures of compute, and the namespaces that get a queue. No I/O."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tenants.quota import rules
from tenants.quota.resources import PODS, WRITES, in_order, kind_of
from tenants.quota.rules import Lineage, Shares
from tenants.quota.sizes import Size

_PART = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_DNS = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"
_REQUESTABLE = re.compile(rf"({_DNS}(\.{_DNS})*/)?{_PART}", re.ASCII)


@dataclass(slots=True)
class Branch:
    slug: str
    limits: Size = field(default_factory=dict)  # its own only, cut to its ancestors'
    guarantees: Size = field(default_factory=dict)  # none on the root
    children: list["Branch"] = field(default_factory=list)
    namespaces: list[str] = field(default_factory=list)


def is_compute(key: str) -> bool:
    """Whether a scheduler enforces it. `reserve.lua` draws the same line."""
    plain = key not in (PODS, WRITES) and not key.startswith(("limits.", "count/"))
    return plain and kind_of(key) == PODS and bool(_REQUESTABLE.fullmatch(key))


def grow(
    tenants: Iterable[tuple[Lineage, str]], shares: Mapping[str, Shares], namespaces: Iterable[tuple[str, int]]
) -> Branch:
    """From (lineage, slug) and (name, tenant), in any order: the result is the same."""
    branches: dict[int, Branch] = {}
    for lineage, slug in sorted(tenants, key=lambda tenant: (len(tenant[0]), tenant[1])):
        branches[lineage[-1]] = Branch(slug)
        if len(lineage) > 1:
            branches[lineage[-2]].children.append(branches[lineage[-1]])
    for key in sorted(filter(is_compute, shares), key=in_order):
        for pk, share in rules.effective(shares[key]).items():
            if branch := branches.get(pk):
                if share.limit is not None:
                    branch.limits[key] = rules.ceiling(share.lineage, shares[key]) or 0
                if share.guarantee and len(share.lineage) > 1:
                    branch.guarantees[key] = share.guarantee
    for name, tenant in sorted(namespaces):
        if branch := branches.get(tenant):
            branch.namespaces.append(name)
    return next(iter(branches.values()))
