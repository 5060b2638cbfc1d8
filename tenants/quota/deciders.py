"""Whom to ask for more: the nearest quota admins above, or failing those the operators."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from tenants.org import queries as org
from tenants.org.access import Actor, Right
from tenants.org.models import Tenant, User
from tenants.quota.models import QuotaRequest, RequestState


class Deciders(NamedTuple):
    tenant_id: int | None  # where they hold their role; None for the operators
    people: list[User]


class _Directory:
    def __init__(self, tenants: Iterable[Tenant]) -> None:
        self._admins = org.holders(Right.DELEGATE, (pk for tenant in tenants for pk in tenant.lineage[:-1]))
        self._operators: list[User] | None = None

    def above(self, tenant: Tenant, asker: User | None = None, passed: Collection[int] = ()) -> Deciders:
        """The nearest ancestor with a quota admin other than the asker."""
        for level in reversed(tenant.lineage[:-1]):
            if level not in passed and (people := [person for person in self._admins[level] if person != asker]):
                return Deciders(level, people)
        if self._operators is None:
            self._operators = org.operators()
        return Deciders(None, self._operators)


def of_tenants(tenants: Collection[Tenant], asker: User | None = None) -> dict[int, Deciders]:
    """Who can raise each tenant's quota."""
    directory = _Directory(tenants)
    return {tenant.pk: directory.above(tenant, asker) for tenant in tenants}


def of_requests(requests: Iterable[QuotaRequest]) -> dict[int, Deciders]:
    """Whom each open request waits for. Worked out afresh, so it follows moves and changes of role."""
    waiting = [request for request in requests if request.state == RequestState.OPEN]
    directory = _Directory(request.tenant for request in waiting)
    return {r.pk: directory.above(r.tenant, r.requester, [step["tenant"] for step in r.passed]) for r in waiting}


def requests(actor: Actor) -> QuerySet[QuotaRequest]:
    """Requests of tenants that the actor can read, and the actor's own."""
    own = Q(requester=actor.user) & (Q(tenant__path__startswith=actor.confined_to) if actor.confined_to else Q())
    # A subquery, since an OR across a join reads every tenant.
    seen = Q() if actor.is_operator else Q(tenant__in=org.tenants_with(actor, Right.READ)) | own
    rows = QuotaRequest.objects.filter(seen)
    return rows.select_related("tenant", "cluster", "requester", "decided_by").order_by("-pk")


def waiting_for(actor: Actor) -> list[QuotaRequest]:
    """The open requests that are this person's to decide, oldest first."""
    me = actor.person
    if not (actor.is_operator or actor.paths(Right.DELEGATE)):
        return []
    # For an operator every open request is a candidate, so those that plainly wait at a parent are not read.
    at_parent = org.holding(Right.DELEGATE).filter(tenant=OuterRef("tenant__parent"))
    maybe = ~Exists(at_parent.exclude(user=OuterRef("requester"))) | ~Q(passed=[])
    maybe |= Q(tenant__parent__in=org.holding(Right.DELEGATE).filter(user=me).values("tenant"))
    rows = requests(actor).filter(actor.within(Right.DELEGATE, "tenant"), maybe, state=RequestState.OPEN).reverse()
    found = of_requests(rows)
    return [row for row in rows if me in found[row.pk].people]


def may_decide(actor: Actor, request: QuotaRequest) -> bool:
    """Anyone who could set the quota outright may, but only an operator decides their own."""
    own = request.requester == actor.user and not actor.is_operator
    return actor.can_from_above(Right.DELEGATE, request.tenant) and not own
