"""Asking for a lease, answering, extending and ending it."""

from collections.abc import Collection
from datetime import datetime, timedelta
from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from tenants.budgets import transfers
from tenants.clusters.models import Cluster
from tenants.nodes import holders, lease_terms, notices, ownership
from tenants.nodes.lease_terms import when
from tenants.nodes.models import Decision, Lease, Node
from tenants.org.access import SYSTEM, Actor, Right, require, require_seen, require_writable
from tenants.org.errors import BadInput, Forbidden, NotFound, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.org.names import clean_paragraphs

MOST_OPEN = 20


def speaks_for(actor: Actor, side: Tenant | None) -> bool:
    return side is not None and actor.can(Right.MANAGE, side)


def answers_for(lease: Lease) -> Tenant | None:
    """The side that did not ask. A borrower must agree too: its pods would run on someone else's hardware."""
    return lease.borrower if lease.from_lender else lease.lender


def _begin(actor: Actor, lease: Lease, doing: str, *sides: str) -> datetime:
    """Lock, and require an admin of one of these sides."""
    lock_tree(lease)
    if not any(side and actor.can(Right.READ, side) for side in (lease.lender, lease.borrower)):
        raise NotFound("There is no such lease.")
    if not any(speaks_for(actor, getattr(lease, side)) for side in sides):
        raise Forbidden(f"{doing} takes an admin of the {' or the '.join(sides)}.")
    require_writable(actor)
    return timezone.now()


def _require_state(lease: Lease, now: datetime, *states: str) -> None:
    if (state := lease.state_at(now)) not in states:
        raise RuleBroken(f"This lease is {state}, and must be {' or '.join(states)} for that.")


@transaction.atomic
def ask(
    *,
    actor: Actor,
    nodes: Collection[Node],
    borrower: Tenant,
    ends_at: datetime,
    starts_at: datetime | None = None,
    notice_seconds: int = lease_terms.USUAL_NOTICE_SECONDS,
    price_per_hour: Decimal | None = None,
    reason: str = "",
) -> Lease:
    """A borrower asks, or an owner proposes. The price is for all the nodes, and at least what they are offered at."""
    nodes = ownership.locked(nodes)
    lock_tree(borrower)
    require_seen(actor, borrower)
    first, now = nodes[0], timezone.now()
    for node in nodes:
        if node.owner is None:
            raise RuleBroken(f"{node} is in the shared pool, which anyone may use with no lease.", field="nodes")
        if (node.owner_id, node.cluster_id) != (first.owner_id, first.cluster_id):
            raise RuleBroken(f"{first} and {node} differ in owner or cluster, so need a lease each.", field="nodes")
        if not node.present:
            raise RuleBroken(f"{node} is no longer in {node.cluster}.", field="nodes")
    from_lender = not speaks_for(actor, borrower) and speaks_for(actor, first.owner)
    require(actor, Right.MANAGE, first.owner if from_lender and first.owner else borrower)
    if borrower == first.owner or borrower.parent_id is None:
        raise RuleBroken(f"{borrower} cannot borrow these nodes: pick a tenant other than their owner or the root.")
    lease_terms.check_dates(starts_at or now, ends_at, now)
    offered_at = sum((node.price_per_hour for node in nodes if node.offered), Decimal(0))
    price = offered_at if price_per_hour is None else ownership.clean_price(price_per_hour)
    lease = Lease(
        cluster=first.cluster,
        lender=first.owner,
        borrower=borrower,
        starts_at=max(starts_at or now, now),
        ends_at=ends_at,
        notice_seconds=lease_terms.check_notice(notice_seconds),
        price_per_hour=price,
        reason=reason and clean_paragraphs(reason, "reason"),
        requester=actor.user,
        from_lender=from_lender,
    )
    if price < offered_at and not speaks_for(actor, first.owner):
        raise BadInput(f"These nodes are offered at {offered_at.normalize():f} an hour.", field="price_per_hour")
    lease_terms.check_is_free(lease, nodes, lease.starts_at, ends_at)
    if Lease.objects.filter(requester=actor.user, decision=Decision.REQUESTED).count() >= MOST_OPEN:
        raise RuleBroken(f"You have {MOST_OPEN} leases waiting for an answer. Cancel one first.")
    lease.save()
    lease.nodes.set(nodes)
    if from_lender:
        lease_terms.check_lender_has_it(lease, nodes, now)
    notices.record(actor, lease, "requested", f"waits for {answers_for(lease)} to answer", lease.reason)
    return lease


def _book(actor: Actor, lease: Lease, now: datetime) -> None:
    """Check and store the lease's dates, and set its price aside."""
    nodes = list(lease.nodes.all())
    lease_terms.check_is_free(lease, nodes, lease.starts_at, lease.ends_at)
    try:
        lease_terms.check_lender_has_it(lease, nodes, now)
    except RuleBroken:
        if speaks_for(actor, lease.lender):
            raise
        raise RuleBroken(f"{lease.lender} has since delegated this capacity, and must take it back first.") from None
    if lease.price_per_hour:
        assert lease.borrower
        amount = lease_terms.cost(lease, lease.started_at or lease.starts_at, lease.ends_at)
        transfers.commit(actor=actor, tenant=lease.borrower, amount=amount, **_for_the_journal(lease))
    lease.save()
    holders.want_look(nodes)


def _for_the_journal(lease: Lease) -> dict[str, str]:
    return {"reference": f"lease:{lease.pk}", "what": f"Lease {lease.pk} of nodes on {lease.cluster}"}


@transaction.atomic
def approve(*, actor: Actor, lease: Lease, notice_seconds: int | None = None) -> Lease:
    """All its nodes or none. The owner can change the notice now, and never afterwards."""
    now = _begin(actor, lease, "Approving this lease", "borrower" if lease.from_lender else "lender")
    _require_state(lease, now, "requested")
    if notice_seconds not in (None, lease.notice_seconds):
        if not speaks_for(actor, lease.lender):
            raise Forbidden("Only the owner can change the notice.")
        lease.notice_seconds = lease_terms.check_notice(notice_seconds or 0)
    lease.decision, lease.starts_at = Decision.APPROVED, max(lease.starts_at, now)
    _book(actor, lease, now)
    body = f"It runs from {when(lease.starts_at)} to {when(lease.ends_at)}. The owner's pods there are evicted first."
    notices.record(actor, lease, "approved", "is approved", body)
    return lease


@transaction.atomic
def reject(*, actor: Actor, lease: Lease, answer: str = "") -> Lease:
    """Turn down a lease, or the extension that its borrower has asked for."""
    now = _begin(actor, lease, "Rejecting", "borrower" if lease.from_lender and not lease.wanted_until else "lender")
    lease.answer = answer and clean_paragraphs(answer, "answer")
    if lease.wanted_until:
        notices.record(actor, lease, "not_extended", "will not be extended", lease.answer)
        lease.wanted_until = None
    else:
        _require_state(lease, now, "requested")
        lease.decision = Decision.REJECTED
        notices.record(actor, lease, "rejected", "was turned down", lease.answer)
    lease.save()
    return lease


@transaction.atomic
def extend(*, actor: Actor, lease: Lease, ends_at: datetime) -> Lease:
    """From the borrower this is a request. The owner grants it by giving the same date, or an earlier one."""
    now = _begin(actor, lease, "Extending", "lender", "borrower")
    _require_state(lease, now, "approved", "starting", "active", "returning")
    if lease.cut_short_at or now >= lease.ends_at:
        raise RuleBroken("This lease is already being given back. Ask for a new one.")
    if ends_at <= lease.ends_at:
        raise BadInput(f"It already runs until {when(lease.ends_at)}. Give a later date.", field="ends_at")
    lease_terms.check_dates(now, ends_at, now)
    lease_terms.check_is_free(lease, list(lease.nodes.all()), lease.ends_at, ends_at)
    if not speaks_for(actor, lease.lender):
        lease.wanted_until = ends_at
        lease.save()
        notices.record(actor, lease, "extension_asked", f"is wanted until {when(ends_at)}")
        return lease
    agreed = speaks_for(actor, lease.borrower) or ends_at <= (lease.wanted_until or lease.ends_at)
    if lease.price_per_hour and not agreed:
        raise RuleBroken("The borrower pays for this lease, so must ask for the extension first.", field="ends_at")
    lease.ends_at, lease.wanted_until = ends_at, None
    _book(actor, lease, now)
    notices.record(actor, lease, "extended", f"now runs until {when(ends_at)}")
    return lease


def _cut_short(actor: Actor, lease: Lease, now: datetime, within: timedelta, action: str) -> Lease:
    if lease.started_at is None:
        return _call_off(actor, lease, now)
    if lease.cut_short_at is None or now + within < lease.ends_at:
        lease.cut_short_at = min(lease.terms.closes_at, now)
        lease.ends_at, lease.wanted_until = min(lease.ends_at, now + within), None
        lease.save()
        holders.want_look(lease.nodes.all())
        body = "No new pods are placed there. Those that are still running shortly before then are evicted."
        notices.record(actor, lease, action, f"is {action.replace('_', ' ')}, and ends by {when(lease.ends_at)}", body)
    return lease


def _call_off(actor: Actor, lease: Lease, now: datetime) -> Lease:
    if lease.decision == Decision.APPROVED:
        _settle(lease, now)
        holders.want_look(lease.nodes.all())
    lease.decision = Decision.CANCELLED
    lease.save()
    notices.record(actor, lease, "cancelled", "is cancelled")
    return lease


@transaction.atomic
def recall(*, actor: Actor, lease: Lease) -> Lease:
    """The owner wants the nodes back, after the agreed notice. A lease that has not started is cancelled."""
    now = _begin(actor, lease, "Recalling", "lender")
    _require_state(lease, now, "approved", "starting", "active", "returning")
    return _cut_short(actor, lease, now, timedelta(seconds=lease.notice_seconds), "recalled")


@transaction.atomic
def end_early(*, actor: Actor, lease: Lease) -> Lease:
    """The borrower gives the nodes back now."""
    now = _begin(actor, lease, "Giving the nodes back", "borrower")
    _require_state(lease, now, "approved", "starting", "active", "returning")
    return _cut_short(actor, lease, now, lease.terms.drain, "given_back")


@transaction.atomic
def cancel(*, actor: Actor, lease: Lease) -> Lease:
    now = _begin(actor, lease, "Cancelling", "lender", "borrower")
    _require_state(lease, now, "requested", "approved", "starting")
    return _call_off(actor, lease, now)


def _settle(lease: Lease, now: datetime) -> None:
    """The borrower pays for the time that it had the nodes, and never past the agreed end."""
    if lease.price_per_hour:
        assert lease.lender
        amount = lease_terms.cost(lease, lease.started_at or now, min(now, lease.ends_at))
        transfers.settle(amount=amount, lender=lease.lender, **_for_the_journal(lease))


@transaction.atomic
def handed_over(lease_id: int, seen: str) -> None:
    """A worker saw the nodes empty of those who had to leave, while the lease was `starting` or `returning`."""
    lock_tree()
    lease, now = Lease.objects.get(pk=lease_id), timezone.now()
    # A lease that runs its course keeps its nodes, and its quota, to the end.
    if lease.state_at(now) != seen or (seen == "returning" and not lease.cut_short_at and now < lease.ends_at):
        return
    nodes = list(lease.nodes.all())
    if seen == "starting":
        lease.started_at = now
        Node.objects.filter(leases=lease).update(stayers=[])
    else:
        lease.ended_at, lease.wanted_until = now, None
        _settle(lease, now)
    lease.save()
    if lease.started_at:
        holders.hand_to(nodes, lease.lender_id if lease.ended_at else lease.borrower_id, now)
    holders.restate(lease.cluster)
    holders.want_look(nodes)
    notices.record(SYSTEM, lease, *(("ended", "has ended") if lease.ended_at else ("started", "has started")))


@transaction.atomic
def abandon(cluster: Cluster) -> None:
    """The cluster is being detached: settle its leases for the time that they ran."""
    lock_tree()
    for lease in cluster.leases.all().unfinished():
        _call_off(SYSTEM, lease, timezone.now())


def close_unanswered(now: datetime) -> None:
    if (stale := Lease.objects.filter(decision=Decision.REQUESTED, ends_at__lte=now)).exists():
        with transaction.atomic():
            lock_tree()
            for lease in stale:
                _call_off(SYSTEM, lease, now)
