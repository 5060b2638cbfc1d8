"""Reads of nodes and leases.

Anyone with a role can see the hardware and when it is free, or nobody could ask to borrow it. Who owns it, and what
runs there, is narrowed to what the actor may see.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple, TypeVar

from django.db.models import Prefetch, Q, QuerySet, Sum
from django.utils import timezone

from tenants.budgets import estimates
from tenants.clusters.queries import cluster_details
from tenants.namespaces.models import Mode, Namespace
from tenants.nodes import holders, lease_terms, occupancy, rules, steps
from tenants.nodes.models import Decision, Lease, Node, NodeDay
from tenants.nodes.rules import Home
from tenants.org.access import NOTHING, Actor, Right, require
from tenants.org.errors import Forbidden, NotFound
from tenants.org.models import AuditEntry, Tenant

USES = ("owner", "borrower", "guest", "idle")
Found = TypeVar("Found")


def nodes(actor: Actor) -> QuerySet[Node]:
    rows = (
        Node.objects.select_related("cluster", "owner")
        .defer(*cluster_details("cluster"))
        .order_by("cluster__name", "name")
    )
    return rows if actor.is_operator or actor.held else rows.none()


def by_id(actor: Actor, ids: Collection[int]) -> list[Node]:
    found = list(nodes(actor).filter(pk__in=ids))
    if missing := set(ids) - {node.pk for node in found}:
        raise NotFound(f"There is no node with the id {min(missing)}.", field="nodes")
    return found


def _held_by(tenants: QuerySet[Tenant]) -> Q:
    borrowed = Lease.nodes.through.objects.filter(lease__in=Lease.objects.live().filter(borrower__in=tenants))
    return Q(owner__in=tenants) | Q(pk__in=borrowed.values("node"))


def mine(actor: Actor) -> Q:
    """A filter on nodes: owned or borrowed by a tenant that the actor sees."""
    return Q(owner__isnull=False) if actor.is_operator else _held_by(Tenant.objects.filter(actor.visible()))


def of_tenant(actor: Actor, tenant: Tenant) -> QuerySet[Node]:
    """Owned or borrowed at or below it, or above it, where its pods can use them too."""
    require(actor, Right.READ, tenant)
    near = Tenant.objects.filter(Q(path__startswith=tenant.path) | Q(pk__in=tenant.lineage))
    return nodes(actor).filter(_held_by(near))


def leasable_with(actor: Actor, node: Node) -> QuerySet[Node]:
    """What could be in one lease with it, as far as the actor may know that they share an owner."""
    same = nodes(actor).filter(cluster=node.cluster, owner=node.owner, present=True)
    if node.owner and actor.sees(node.owner):
        return same
    return same.filter(offered=True) if node.offered else nodes(actor).filter(pk=node.pk)


def all_leases(actor: Actor) -> QuerySet[Lease]:
    """Those of tenants that the actor can read. Show the lender through `lender_of`."""
    rows = Lease.objects.filter(actor.within(Right.READ, "lender") | actor.within(Right.READ, "borrower"))
    brief = Prefetch("nodes", Node.objects.only("name", "present", "allocatable").order_by("name"))
    rows = rows.select_related("cluster", "lender", "borrower", "requester").defer(*cluster_details("cluster"))
    return rows.prefetch_related(brief).order_by("-pk")


def leases_under(actor: Actor, tenant: Tenant) -> Q:
    """A filter on leases. Only readable sides count, or it would tell in which branch the other one is."""
    lent, borrowed = (
        actor.within(Right.READ, side) & Q((f"{side}__path__startswith", tenant.path))
        for side in ("lender", "borrower")
    )
    return lent | borrowed


def lender_of(actor: Actor, lease: Lease) -> Tenant | None:
    """None until the owner has made itself known to a borrower in another branch."""
    return lease.lender if lease.lender and (lease.names_lender or actor.sees(lease.lender)) else None


def story(actor: Actor, lease: Lease) -> QuerySet[AuditEntry]:
    """The steps so far, from the audit trail of a side that the actor can read."""
    side = next(side for side in (lease.lender, lease.borrower) if side and actor.can(Right.READ, side))
    return AuditEntry.objects.filter(tenant=side, action__startswith="lease.", subject=str(lease)).order_by("pk")


def waiting_for(actor: Actor) -> QuerySet[Lease]:
    """Leases and extensions that are this person's to answer. Being an operator alone brings none."""
    own = actor.as_member()
    lender, borrower = (own.within(Right.MANAGE, side) if own.held else NOTHING for side in ("lender", "borrower"))
    asked = Q(decision=Decision.REQUESTED) & ((Q(from_lender=False) & lender) | (Q(from_lender=True) & borrower))
    return all_leases(actor).filter(asked | (Q(wanted_until__isnull=False) & lender), ends_at__gt=timezone.now())


def in_state(state: str, now: datetime) -> Q:
    """A filter on leases. The state is worked out from dates, in one place, so unfinished ones are read for it."""
    unfinished = [lease.pk for lease in Lease.objects.unfinished() if lease.state_at(now) == state]
    finished = {"ended": Q(ended_at__isnull=False), "rejected": Q(decision=state), "cancelled": Q(decision=state)}
    return Q(pk__in=unfinished) | finished.get(state, NOTHING)


class Interval(NamedTuple):
    starts_at: datetime
    ends_at: datetime


@dataclass
class Standing:
    """A node as the actor may see it. What they may not is None."""

    node: Node
    status: str  # shared, owned, leased or changing-hands
    phase: rules.Phase  # it names the holder, so is not for showing
    owner: Tenant | None
    holder: Tenant | None
    lease: Lease | None  # the one that is running or next to start
    booked: list[Interval]
    is_theirs: bool  # the actor may see its asset tag, its hours and its owner's choices
    can_lend: bool
    requested: dict[str, int] | None  # by all that runs there; None if unknown just now
    in_sync: bool

    @property
    def open_to_guests(self) -> bool:
        return self.phase.lent

    @property
    def asset_tag(self) -> str:
        return self.node.asset_tag if self.is_theirs else ""

    @property
    def warranty_until(self) -> date | None:
        return self.node.warranty_until if self.is_theirs else None

    @property
    def offer_note(self) -> str:
        return self.node.offer_note if self.is_theirs or self.node.offered else ""

    @property
    def price_per_hour(self) -> Decimal | None:
        return self.node.price_per_hour if self.is_theirs or self.node.offered else None

    @property
    def error(self) -> str:
        return self.node.error if self.is_theirs else ""


def standings(actor: Actor, rows: Collection[Node]) -> dict[int, Standing]:
    """By node id, in one query and a call to Redis for each cluster."""
    now, booked = timezone.now(), holders.live_leases(rows)
    phases, found = holders.phases(rows, now, booked), {}
    requested = _by_node(occupancy.requested, rows)
    for node in rows:
        phase, lease = phases[node.pk], next(iter(booked[node.pk]), None)
        sees_owner = actor.is_operator or bool(node.owner and actor.sees(node.owner))
        reads_owner = actor.is_operator or bool(node.owner and actor.can(Right.READ, node.owner))
        borrows = bool(lease and lease.borrower and actor.can(Right.READ, lease.borrower))
        has_booked = any(each.borrower and actor.can(Right.READ, each.borrower) for each in booked[node.pk])
        owner = node.owner if sees_owner or has_booked or node.offered else None
        borrower = lease.borrower if lease and lease.borrower and (reads_owner or actor.sees(lease.borrower)) else None
        leased = phase.holder != node.owner_id
        found[node.pk] = Standing(
            node=node,
            status="changing-hands" if phase.lease else "leased" if leased else "owned" if node.owner else "shared",
            phase=phase,
            owner=owner,
            holder=borrower if leased else owner,
            lease=lease if reads_owner or borrows else None,
            booked=[Interval(each.starts_at, each.ends_at) for each in booked[node.pk]],
            is_theirs=reads_owner,
            can_lend=steps.speaks_for(actor, node.owner) and not actor.read_only,
            requested=requested.get(node.pk),
            in_sync=not node.error and (node.due_at is None or node.due_at > now),
        )
    return found


def _by_node(read: Callable[[str, list[str]], dict[str, Found]], rows: Collection[Node]) -> dict[int, Found]:
    found: dict[int, Found] = {}
    for cluster in {node.cluster.name for node in rows}:
        here = {node.name: node.pk for node in rows if node.cluster.name == cluster}
        found |= {here[name]: there for name, there in read(cluster, list(here)).items()}
    return found


@dataclass
class Pod:
    """What runs on a node. The names of another branch's pods are None."""

    node: Node
    namespace: str | None
    name: str | None
    tenant: Tenant | None
    role: str  # holder, guest, system, or stayer: there from before its owner, or on its way out
    must_leave: bool  # a handover waits for it, or it has lost its right to be there
    requests: dict[str, int] = field(default_factory=dict)


def pods_on(actor: Actor, rows: Collection[Node], phases: dict[int, rules.Phase] | None = None) -> list[Pod]:
    """Those that must leave come first. Giving the nodes' phases saves a query."""
    phases, running = phases or holders.phases(rows, timezone.now()), _by_node(occupancy.read, rows)
    names = {occupant.namespace for occupants in running.values() for occupant in occupants}
    spaces = Namespace.objects.filter(name__in=names, is_foreign=False).select_related("tenant")
    brief = spaces.only("cluster", "name", "mode", "tenant__name", "tenant__path")
    tenants = {(space.cluster_id, space.name): space for space in brief}
    single, pods = {held.namespace_id for held in actor.held}, []
    for node in rows:
        phase = phases[node.pk]
        for occupant in running.get(node.pk, ()):
            space = tenants.get((node.cluster_id, occupant.namespace))
            home = Home(space.tenant.lineage, space.mode == Mode.OBSERVE) if space else Home(())
            is_stayer = node.stayers is None or occupant.uid in node.stayers
            by_right = phase.holder is None or phase.holder in home.lineage
            role = "system" if not space else "guest" if occupant.guest else "holder" if by_right else "stayer"
            leaves = bool(space) and not rules.may_stay(phase, home, occupant.guest, is_stayer)
            shown = actor.is_operator or bool(space and (actor.can(Right.READ, space.tenant) or space.pk in single))
            who = (occupant.namespace, occupant.name, space.tenant if space else None) if shown else (None, None, None)
            pods.append(Pod(node, who[0], who[1], who[2], role, leaves, occupant.requests))
    return sorted(pods, key=lambda pod: (not pod.must_leave, pod.node.name, pod.namespace or "~", pod.name or ""))


def blockers(actor: Actor, lease: Lease) -> list[Pod]:
    """The pods that a start or a return is waiting for."""
    if lease.state not in ("starting", "returning"):
        return []
    return [
        pod for pod in pods_on(actor, Node.objects.filter(leases=lease).select_related("cluster")) if pod.must_leave
    ]


def hours(rows: Collection[Node], days: int = 30) -> dict[int, dict[str, float]]:
    """Owner, borrower, guest and idle hours by node id. The caller has checked `is_theirs`."""
    recent = NodeDay.objects.filter(node__in=rows, day__gt=timezone.localdate() - timedelta(days=days))
    sums = recent.values_list("node").annotate(*(Sum(use) for use in USES))
    return {pk: {use: total / 3600 for use, total in zip(USES, totals, strict=True)} for pk, *totals in sums}


class Day(NamedTuple):
    day: date
    owner: float
    borrower: float
    guest: float
    idle: float


def hours_by_day(actor: Actor, node: Node, days: int = 30) -> list[Day]:
    if not (actor.is_operator or (node.owner and actor.can(Right.READ, node.owner))):
        raise Forbidden("Only its owner's people can see how a node is used.")
    recent = node.days.filter(day__gt=timezone.localdate() - timedelta(days=days)).order_by("day")
    return [Day(row.day, *(round(getattr(row, use) / 3600, 3) for use in USES)) for row in recent]


class Estimate(NamedTuple):
    price: Decimal
    at_rates: Decimal | None  # the same capacity in the shared pool; None if it is not priced


def estimate(lease: Lease, its_nodes: Collection[Node]) -> Estimate:
    length = Decimal((lease.ends_at - lease.starts_at).total_seconds()) / 3600
    at_rates = estimates.estimate(lease.cluster, dict(holders.capacity(its_nodes)), length, timezone.now())
    return Estimate(lease_terms.cost(lease, lease.starts_at, lease.ends_at), at_rates)
