"""What an operator decides about a node, and what its owner does."""

import re
from collections.abc import Collection
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils import timezone

from tenants.budgets import transfers
from tenants.budgets.models import Grant
from tenants.nodes import daemon_sets, holders, notices
from tenants.nodes.models import Lease, Node, NodeDay
from tenants.org import audit
from tenants.org.access import Actor, Right, require_operator, require_writable
from tenants.org.errors import BadInput, Forbidden, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.org.names import clean_line
from tenants.org.notifications import notify

MOST_AT_ONCE = 500
MOST_LABELS = 30
HIGHEST_PRICE = Decimal(1_000_000)
_PARTS = (
    ("owner", "grant", "price"),
    ("asset_tag", "warranty_until", "admin_labels"),
    ("lend_when_idle", "offered", "offer_note", "price_per_hour"),
)
_LABEL_PART = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?")


def locked(nodes: Collection[Node]) -> list[Node]:
    """Take the lock and read the nodes again, in one query."""
    ids = {node.pk for node in nodes}
    if not 0 < len(ids) <= MOST_AT_ONCE:
        raise BadInput(f"Give from 1 to {MOST_AT_ONCE} nodes.", field="nodes")
    lock_tree()
    fresh = list(Node.objects.filter(pk__in=ids).select_related("owner", "cluster").order_by("name"))
    if len(fresh) < len(ids):
        raise RuleBroken("One of the nodes has just left its cluster.", field="nodes")
    return fresh


def clean_price(price: Decimal) -> Decimal:
    if not (price.is_finite() and 0 <= price <= HIGHEST_PRICE) or price != round(price, 4):
        raise BadInput(
            f"Give a price from 0 to {HIGHEST_PRICE}, to four decimal places at most.", field="price_per_hour"
        )
    return price


def change_nodes(*, actor: Actor, nodes: Collection[Node], override: bool = False, **changes: Any) -> list[Node]:
    """All or nothing, for one node or many. What is left out stays.

    An operator sets `owner` (None is the shared pool; nothing that runs there is evicted), `asset_tag`,
    `warranty_until` and `admin_labels`. With an owner may come a `grant` and the `price` of each node, which is debited
    from it; `override` skips the check of DaemonSets. The owner sets `lend_when_idle`, `offered`, `offer_note` and
    `price_per_hour`.
    """
    owning, facts, sharing = ({key: changes.pop(key) for key in keys if key in changes} for keys in _PARTS)
    assert not changes
    if owning or facts:
        require_operator(actor)
    owner, grant, price = owning.get("owner"), owning.get("grant"), owning.get("price")
    if (grant is None) != (price is None) or (grant and not owner):
        raise BadInput("A purchase needs an owner, a grant and a price.", field="grant")
    # Before the lock: it asks the cluster, which may be slow.
    for cluster in {node.cluster for node in nodes} if owner and not override else ():
        if untainted := [node for node in nodes if node.cluster == cluster and node.owner_id is None]:
            daemon_sets.check(cluster, untainted)
    with transaction.atomic():
        if "owner" in owning:
            _assign(actor, locked(nodes), owner, grant, price, override)
        nodes = locked(nodes)
        if facts:
            _describe(actor, nodes, facts)
        if sharing:
            _share(actor, nodes, sharing)
        return nodes


def _assign(
    actor: Actor, nodes: list[Node], owner: Tenant | None, grant: Grant | None, price: Decimal | None, override: bool
) -> None:
    lock_tree(owner)
    if owner and owner.parent_id is None:
        raise RuleBroken("The root's nodes are the shared pool. Leave the owner unset.", field="owner")
    changing, now = [node for node in nodes if node.owner != owner], timezone.now()
    if lease := Lease.objects.unfinished().filter(nodes__in=changing).first():
        raise RuleBroken(f"A node is in {lease}, which is {lease.state}. End that first.", field="owner")
    if grant and (kept := next((node for node in nodes if node.owner == owner), None)):
        raise RuleBroken(f"{kept} already belongs to {owner}. A purchase goes with a new owner.", field="grant")
    for node in changing:
        if node.owner:
            audit.record(actor, "node.taken", node.owner, node)
        if owner:
            audit.record(actor, "node.assigned", owner, node, new={"override": override})
        if grant and price is not None:
            what = f"The node {node} on {node.cluster}"
            transfers.buy(actor=actor, grant=grant, amount=price, reference=f"node:{node.pk}:{now}", what=what)
    reset = {"lend_when_idle": False, "offered": False, "offer_note": "", "price_per_hour": 0, "stayers": None}
    Node.objects.filter(pk__in=[node.pk for node in changing]).update(owner=owner, **reset)
    # How one owner used a node is nothing for the next to read.
    NodeDay.objects.filter(node__in=changing).delete()
    holders.hand_to(changing, owner.pk if owner else None, now)
    holders.want_look(changing)
    for cluster in {node.cluster for node in changing}:
        holders.restate(cluster)
    for former in {node.owner for node in changing if node.owner}:
        _tell(former, "no longer owns", [node for node in changing if node.owner == former], now)
    if owner and changing:
        _tell(owner, "now owns", changing, now)


def _tell(tenant: Tenant, verb: str, nodes: list[Node], now: datetime) -> None:
    title = f"{tenant} {verb} {nodes[0]}" + (f" and {len(nodes) - 1} more" if nodes[1:] else "")
    notify(notices.admins_of(tenant), f"nodes:{tenant.pk}:{now.timestamp()}", title, link=f"/nodes/{nodes[0].pk}/")


def _check_labels(labels: dict[str, str]) -> None:
    if len(labels) > MOST_LABELS:
        raise BadInput(f"Give {MOST_LABELS} labels at most.", field="admin_labels")
    for key, value in labels.items():
        if not (_LABEL_PART.fullmatch(key) and (value == "" or _LABEL_PART.fullmatch(value))):
            raise BadInput(
                f"{key[:70]!r} = {value[:70]!r} is not a label. Use up to 63 letters, digits and - _ . on each side.",
                field="admin_labels",
            )


def _store(actor: Actor, node: Node, action: str, changes: dict[str, Any]) -> None:
    new = {field: value for field, value in changes.items() if getattr(node, field) != value}
    if new:
        audit.record(actor, action, node.owner, node, old={field: getattr(node, field) for field in new}, new=new)
        vars(node).update(new)
        node.save(update_fields=new)


def _describe(actor: Actor, nodes: list[Node], facts: dict[str, Any]) -> None:
    if "asset_tag" in facts:
        facts["asset_tag"] = clean_line(facts["asset_tag"], "asset_tag") if facts["asset_tag"] else ""
    if "admin_labels" in facts:
        _check_labels(facts["admin_labels"])
        holders.want_look(nodes)
    for node in nodes:
        _store(actor, node, "node.described", facts)


def require_lender(actor: Actor, node: Node) -> None:
    if not (actor.is_operator or (node.owner and actor.can(Right.MANAGE, node.owner))):
        raise Forbidden(f"Only an admin of the owner of {node} can lend it. A borrower cannot sub-let.")
    require_writable(actor)


def _share(actor: Actor, nodes: list[Node], choices: dict[str, Any]) -> None:
    """Closing a node to guests evicts those that are there."""
    if "offer_note" in choices:
        choices["offer_note"] = clean_line(choices["offer_note"], "offer_note", 200) if choices["offer_note"] else ""
    if "price_per_hour" in choices:
        clean_price(choices["price_per_hour"])
    for node in nodes:
        require_lender(actor, node)
        if node.owner is None and any(choices.values()):
            raise RuleBroken(f"{node} is in the shared pool, so it has no owner to lend it.", field="owner")
        _store(actor, node, "node.shared", choices)
    holders.want_look(nodes)
