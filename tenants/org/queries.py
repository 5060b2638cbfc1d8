"""Reads of the tree and its people, each narrowed to what the actor may see."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Q, QuerySet
from django.utils import timezone

from tenants.org.access import ROLES_WITH, Actor, Right
from tenants.org.models import GroupMapping, Installation, Membership, Tenant, Token, User


def root() -> Tenant:
    return Tenant.objects.get(parent=None)


def installation() -> Installation:
    return Installation.objects.select_related("personal_parent").first() or Installation(pk=1)


def tenants(actor: Actor) -> QuerySet[Tenant]:
    """Those the actor can read, and their ancestors, of which only names and quota may be shown."""
    return Tenant.objects.filter(actor.visible())


def tenants_with(actor: Actor, right: Right) -> QuerySet[Tenant]:
    return Tenant.objects.filter(actor.within(right))


def tenants_below(actor: Actor, right: Right, top: int = 0) -> QuerySet[Tenant]:
    """`can_from_above` as a filter. With a tenant's id, only those of them that are below it."""
    rows = tenants_with(actor, right).exclude(path__in=actor.paths(right))
    return rows.filter(path__contains=f"/{top}/").exclude(pk=top) if top else rows


def subtree(tenant: Tenant) -> QuerySet[Tenant]:
    return Tenant.objects.filter(path__startswith=tenant.path)


def lineage(tenant: Tenant) -> list[Tenant]:
    """From the root down to the tenant."""
    above = Tenant.objects.in_bulk(tenant.lineage[:-1])
    return [*(above[pk] for pk in tenant.lineage if pk in above), tenant]


def _memberships() -> QuerySet[Membership]:
    rows = Membership.objects.in_force(timezone.now()).select_related("user", "tenant", "namespace", "mapping")
    return rows.only(*(field.name for field in Membership._meta.fields), "namespace__name")


def memberships(actor: Actor) -> QuerySet[Membership]:
    """Roles held on tenants that the actor can read, and the actor's own."""
    # Both sides name the tenant's path, so that its index serves the whole condition.
    own = Q(user=actor.user, tenant__path__in={held.path for held in actor.held if held.namespace_id})
    return _memberships().filter(actor.within(Right.READ, "tenant") | own)


def roles_on(actor: Actor, tenant: Tenant) -> QuerySet[Membership]:
    """Every role that applies to a tenant, inherited ones too: its people should know who can reach their work."""
    rows = _memberships().filter(Q(tenant=tenant) | Q(tenant__in=tenant.lineage, namespace=None))
    return rows.order_by("-tenant__path", "user__email", "pk") if actor.can(Right.READ, tenant) else rows.none()


def people(actor: Actor) -> QuerySet[User]:
    if actor.is_operator:
        return User.objects.all()
    me = User.objects.filter(pk=actor.person.pk)
    return User.objects.filter(pk__in=me.values("pk").union(memberships(actor).values("user")))


def operators() -> list[User]:
    return list(User.objects.filter(is_operator=True, is_active=True).order_by("email"))


def holding(right: Right) -> QuerySet[Membership]:
    return Membership.objects.in_force(timezone.now()).filter(namespace=None, role__in=ROLES_WITH[right])


def holders(right: Right, tenant_ids: Iterable[int]) -> dict[int, list[User]]:
    """Who holds the right on each of these tenants itself, leaving inheritance aside."""
    found: dict[int, list[User]] = defaultdict(list)
    if not (ids := set(tenant_ids)):
        return found
    rows = holding(right).filter(tenant__in=ids).select_related("user").only("tenant", "user")
    for row in rows.order_by("user__email"):
        if row.user not in found[row.tenant_id]:
            found[row.tenant_id].append(row.user)
    return found


def tokens(actor: Actor) -> QuerySet[Token]:
    rows = Token.objects.select_related("user", "subtree")
    if actor.confined_to:
        return rows.filter(pk=actor.token.pk if actor.token else 0)
    return rows if actor.is_operator else rows.filter(user=actor.person)


def group_mappings(actor: Actor) -> QuerySet[GroupMapping]:
    return GroupMapping.objects.filter(actor.within(Right.READ, "tenant")).select_related("tenant")
