"""Whom to ask for more: the nearest quota admins above, or failing those the operators."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from django.db.models import Q, QuerySet

from tenants.org import queries as org
from tenants.org.access import Actor, Right
from tenants.org.models import Tenant, User, lineage_of
from tenants.quota.models import QuotaRequest, RequestState


class Deciders(NamedTuple):
    tenant_id: int | None  # where they hold their role; None for the operators
    people: list[User]


def _level(
    lineage: tuple[int, ...], admins: Mapping[int, Collection[object]], asker: object, passed: Collection[int]
) -> int | None:
    """The nearest ancestor with a quota admin other than the asker. People are given as rows or as ids alike."""
    above = (level for level in reversed(lineage[:-1]) if level not in passed)
    return next((level for level in above if any(person != asker for person in admins[level])), None)


class _Directory:
    def __init__(self, tenants: Iterable[Tenant]) -> None:
        self._admins = org.holders(Right.DELEGATE, (pk for tenant in tenants for pk in tenant.lineage[:-1]))
        self._operators: list[User] | None = None

    def above(self, tenant: Tenant, asker: User | None = None, passed: Collection[int] = ()) -> Deciders:
        if level := _level(tenant.lineage, self._admins, asker, passed):
            return Deciders(level, [person for person in self._admins[level] if person != asker])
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
    own = Q(requester=actor.user, tenant__path__startswith=actor.confined_to or "/")
    rows = QuotaRequest.objects.filter(actor.within(Right.READ, "tenant") | own)
    return rows.select_related("tenant", "cluster", "requester", "decided_by").order_by("-pk")


def waiting_for(actor: Actor) -> list[QuotaRequest]:
    """The open requests that are this person's to decide, oldest first."""
    # Ids alone until the end: for an operator every open request is a candidate, and few are theirs.
    candidates = QuotaRequest.objects.filter(actor.within(Right.DELEGATE, "tenant"), state=RequestState.OPEN)
    rows = [
        (pk, lineage_of(path), asker, [step["tenant"] for step in passed])
        for pk, path, asker, passed in candidates.values_list("pk", "tenant__path", "requester", "passed")
    ]
    # 0 is nobody's id, and keeps the number of queries the same when there is nothing to find.
    admins = org.holder_ids(Right.DELEGATE, {0, *(level for _, lineage, *_ in rows for level in lineage[:-1])})
    me, mine = actor.person, [0]
    for pk, lineage, asker, passed in rows:
        level = _level(lineage, admins, asker, passed)
        if me.is_operator if level is None else me.pk != asker and me.pk in admins[level]:
            mine.append(pk)
    return list(requests(actor).filter(pk__in=mine).reverse())


def may_decide(actor: Actor, request: QuotaRequest) -> bool:
    """Anyone who could set the quota outright may, but only an operator decides their own."""
    own = request.requester == actor.user and not actor.is_operator
    return actor.can_from_above(Right.DELEGATE, request.tenant) and not own
