"""Who may see and do what. Every door asks here."""

import enum
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from tenants.org.errors import Forbidden, NotFound
from tenants.org.models import Membership, Role, Tenant, Token, User, lineage_of

NOTHING = Q(pk__in=[])


class Right(enum.Enum):
    """What a role allows on its tenant and on all below it."""

    READ = "see this"
    ASK = "ask for more"
    WORK = "use a cluster"
    MANAGE = "manage people, namespaces and sub-tenants"
    DELEGATE = "set the quota of sub-tenants"
    FINANCE = "manage grants"


ROLES_WITH = {
    Right.READ: set(Role),
    Right.ASK: {Role.MEMBER, Role.ADMIN, Role.QUOTA_ADMIN},
    Right.WORK: {Role.VIEWER, Role.MEMBER, Role.ADMIN},
    Right.MANAGE: {Role.ADMIN},
    Right.DELEGATE: {Role.ADMIN, Role.QUOTA_ADMIN},
    Right.FINANCE: {Role.ADMIN, Role.FINANCE},
}


class Held(NamedTuple):
    path: str
    role: str
    namespace_id: int | None


@dataclass
class Actor:
    """Whoever is acting: a person, narrowed by the token they came with, or Tenure itself.

    Roles are read once, so make one for each request.
    """

    user: User | None
    token: Token | None = None
    by_roles_only: bool = False

    def __str__(self) -> str:
        return self.user.email if self.user else "Tenure"

    @property
    def person(self) -> User:
        if self.user is None:
            raise Forbidden("Only a person can do this.")
        return self.user

    @property
    def confined_to(self) -> str | None:
        """The path of the subtree that the token is confined to."""
        return self.token.subtree.path if self.token and self.token.subtree else None

    @property
    def read_only(self) -> bool:
        return bool(self.token and self.token.read_only)

    @property
    def is_operator(self) -> bool:
        return self.user is None or (self.user.is_operator and not self.confined_to and not self.by_roles_only)

    def as_member(self) -> "Actor":
        """The same person without an operator's reach, for finding what is their own."""
        return Actor(self.user, self.token, by_roles_only=True) if self.person.is_operator else self

    @cached_property
    def held(self) -> list[Held]:
        """The roles in force, cut down to the token's subtree. Operators need none."""
        if self.user is None or self.is_operator:
            return []
        top = self.confined_to
        if top and self.user.is_operator and not self.by_roles_only:
            return [Held(top, Role.ADMIN, None)]
        mine = Membership.objects.filter(user=self.user).in_force(timezone.now())
        roles = [Held(*row) for row in mine.values_list("tenant__path", "role", "namespace_id")]
        if top is None:
            return roles
        inherited = [Held(top, h.role, None) for h in roles if top.startswith(h.path) and not h.namespace_id]
        return inherited + [h for h in roles if h.path.startswith(top)]

    def paths(self, right: Right) -> set[str]:
        """The tops of the subtrees in which the right is held."""
        paths = {h.path for h in self.held if h.namespace_id is None and h.role in ROLES_WITH[right]}
        tops: list[str] = []
        for path in sorted(paths):
            if not (tops and path.startswith(tops[-1])):
                tops.append(path)
        return set(tops)

    def can(self, right: Right, tenant: Tenant) -> bool:
        return self.is_operator or any(
            tenant.path.startswith(h.path)
            if h.namespace_id is None
            # Whoever works in one namespace is refused by its tenant's quota, so may ask for more of it.
            else right is Right.ASK and tenant.path == h.path
            for h in self.held
            if h.role in ROLES_WITH[right]
        )

    def can_from_above(self, right: Right, tenant: Tenant) -> bool:
        """Whether the right is held on an ancestor. A role on the tenant itself does not count."""
        return self.is_operator or any(tenant.path.startswith(p) and tenant.path != p for p in self.paths(right))

    def sees(self, tenant: Tenant) -> bool:
        """Whether the tenant's name and limits may be seen: it is readable, or above something that is."""
        return self.can(Right.READ, tenant) or any(h.path.startswith(tenant.path) for h in self.held)

    def within(self, right: Right, tenant_field: str = "") -> Q:
        """`can` as a filter, on tenants or on rows that reach one through `tenant_field`."""
        if self.is_operator:
            return ~NOTHING
        lookup = f"{tenant_field}__path__startswith" if tenant_field else "path__startswith"
        return reduce(or_, (Q((lookup, path)) for path in sorted(self.paths(right))), NOTHING)

    def visible(self) -> Q:
        """`sees` as a filter on tenants."""
        return self.within(Right.READ) | Q(pk__in={pk for h in self.held for pk in lineage_of(h.path)})


SYSTEM = Actor(None)


def require_writable(actor: Actor) -> None:
    if actor.read_only:
        raise Forbidden("This token is read-only.")


def require_seen(actor: Actor, tenant: Tenant) -> None:
    if not actor.sees(tenant):
        raise NotFound("There is no such tenant.")


def require(actor: Actor, right: Right, *tenants: Tenant) -> None:
    for tenant in tenants:
        require_seen(actor, tenant)
        if not actor.can(right, tenant):
            roles = " or ".join(sorted(ROLES_WITH[right]))
            raise Forbidden(f"To {right.value} in {tenant}, you need the role {roles} there or above.")
    if right is not Right.READ:
        require_writable(actor)


def require_from_above(actor: Actor, right: Right, tenant: Tenant, what: str) -> None:
    require_seen(actor, tenant)
    if not actor.can_from_above(right, tenant):
        who = f"the role {' or '.join(sorted(ROLES_WITH[right]))} above it" if tenant.parent_id else "an operator"
        raise Forbidden(f"{what} {tenant} takes {who}.")
    require_writable(actor)


def require_operator(actor: Actor, *, writing: bool = True) -> None:
    if not actor.is_operator:
        raise Forbidden("Only an operator can do this.")
    if writing:
        require_writable(actor)


def require_whole_person(actor: Actor) -> User:
    """For handing out credentials, which a narrowed token could otherwise use to widen itself."""
    require_writable(actor)
    if actor.confined_to:
        raise Forbidden("A token that is confined to a subtree cannot make or revoke credentials.")
    return actor.person
