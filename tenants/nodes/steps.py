"""The steps of a lease: which side takes each, and in which states."""

from datetime import datetime
from typing import NamedTuple

from tenants.nodes.models import Lease
from tenants.org.access import Actor, Right, require_writable
from tenants.org.errors import Forbidden, NotFound, RuleBroken
from tenants.org.models import Tenant

LIVE = ("approved", "starting", "active", "returning")
EITHER = ("lender", "borrower")


class Step(NamedTuple):
    doing: str
    sides: tuple[str, ...]
    states: tuple[str, ...]


def speaks_for(actor: Actor, side: Tenant | None) -> bool:
    return side is not None and actor.can(Right.MANAGE, side)


def of(lease: Lease) -> dict[str, Step]:
    # The side that did not ask. A borrower must agree too: its pods would run on someone else's hardware.
    answering = ("borrower",) if lease.from_lender else ("lender",)
    return {
        "approve": Step("Approving this lease", answering, ("requested",)),
        "reject": Step("Rejecting", *((("lender",), LIVE) if lease.wanted_until else (answering, ("requested",)))),
        "extend": Step("Extending", EITHER, LIVE),
        "recall": Step("Recalling", ("lender",), LIVE),
        "end": Step("Giving the nodes back", ("borrower",), LIVE),
        "cancel": Step("Cancelling", EITHER, ("requested", "approved", "starting")),
    }


def _may_take(actor: Actor, lease: Lease, step: Step) -> bool:
    return any(speaks_for(actor, getattr(lease, side)) for side in step.sides)


def open_to(actor: Actor, lease: Lease, now: datetime) -> set[str]:
    state = lease.state_at(now)
    return {name for name, step in of(lease).items() if state in step.states and _may_take(actor, lease, step)}


def require(actor: Actor, lease: Lease, name: str, now: datetime) -> None:
    if not any(side and actor.can(Right.READ, side) for side in (lease.lender, lease.borrower)):
        raise NotFound("There is no such lease.")
    step = of(lease)[name]
    if not _may_take(actor, lease, step):
        raise Forbidden(f"{step.doing} takes an admin of the {' or the '.join(step.sides)}.")
    require_writable(actor)
    if (state := lease.state_at(now)) not in step.states:
        raise RuleBroken(f"This lease is {state}, and must be {' or '.join(step.states)} for that.")
