"""Who may see and change money."""

from functools import reduce
from operator import or_

from django.db.models import Q

from tenants.budgets.models import Grant
from tenants.org.access import NOTHING, Actor, Right, require, require_from_above, require_writable
from tenants.org.errors import Forbidden, NotFound
from tenants.org.models import Tenant, lineage_of


def branches(actor: Actor) -> list[int] | None:
    """The tenants whose history the actor reads, with all that was below them. None for the whole organisation."""
    if actor.is_operator:
        return None
    lineages = [lineage_of(held.path) for held in actor.held if held.namespace_id is None]
    return None if any(len(lineage) == 1 for lineage in lineages) else sorted({lineage[-1] for lineage in lineages})


def history(actor: Actor) -> Q:
    """A filter on rows with a `path`: history is read by the branch in which it happened, wherever that is now."""
    if (levels := branches(actor)) is None:
        return ~NOTHING
    return reduce(or_, (Q(path__contains=f"/{pk}/") for pk in levels), NOTHING)


def readable_grants(actor: Actor) -> Q:
    if actor.is_operator:
        return ~NOTHING
    # As a join, this would read the tenant of every grant.
    return Q(tenant__in=Tenant.objects.filter(actor.within(Right.READ))) | (Q(tenant=None) & history(actor))


def owner(actor: Actor, grant: Grant) -> Tenant:
    """The grant's tenant, or once that is deleted the nearest that was above it. Only for those who can read it."""
    tenant = grant.tenant or Tenant.objects.filter(pk__in=lineage_of(grant.path)).latest("path")
    if not actor.can(Right.READ, tenant):
        raise NotFound("There is no such grant.")
    return tenant


def require_finance(actor: Actor, grant: Grant) -> None:
    require(actor, Right.FINANCE, owner(actor, grant))


def require_above(actor: Actor, grant: Grant, what: str) -> None:
    tenant = owner(actor, grant)
    if grant.tenant:
        require_from_above(actor, Right.FINANCE, tenant, f"{what} a grant of")
    else:
        require(actor, Right.FINANCE, tenant)


def require_new_money(actor: Actor, tenant: Tenant) -> None:
    """Money from outside is entered from above every budget that it would relieve.

    Otherwise a group whose grant has run out could make a sub-tenant, and award that whatever it liked.
    """
    require_from_above(actor, Right.FINANCE, tenant, "Funding")
    if actor.is_operator:
        return
    funded = Grant.objects.filter(hardware_only=False, void=False).values("holder")
    top = Tenant.objects.filter(pk__in=tenant.lineage[1:-1]).filter(pk__in=funded).order_by("path").first()
    if top and not actor.can_from_above(Right.FINANCE, top):
        raise Forbidden(
            f"{top} has grants of its own, so new money below it takes the role admin or finance above {top}. "
            "You can sub-allocate from a grant that you manage."
        )


def require_to_raise(actor: Actor, grant: Grant) -> None:
    """For whatever lets a grant pay for more than was taken from its source."""
    if grant.tenant:
        require_new_money(actor, grant.tenant)


def require_to_amend(actor: Actor, grant: Grant) -> None:
    require_above(actor, grant, "Amending")
    if grant.source:
        require_finance(actor, grant.source)
    else:
        require_to_raise(actor, grant)


def keeps_the_books(actor: Actor) -> bool:
    """Operators, and those with the finance right on the root."""
    return actor.is_operator or any(len(lineage_of(path)) == 1 for path in actor.paths(Right.FINANCE))


def require_bookkeeper(actor: Actor) -> None:
    if not keeps_the_books(actor):
        raise Forbidden("This takes an operator, or the role admin or finance on the whole organisation.")
    require_writable(actor)
