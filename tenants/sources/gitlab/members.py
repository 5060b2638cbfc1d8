"""From the members of a group or project to roles on its tenant or namespace."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime

from django.utils import timezone

from tenants.org.access import SYSTEM, Actor
from tenants.org.actions import roles
from tenants.org.models import Membership, Role, Tenant, User
from tenants.sources.changes import Change, Verb
from tenants.sources.gitlab.reading import Found
from tenants.sources.models import LEVELS, Link, Origin

# Each includes those before it.
GIVABLE: list[str] = [Role.VIEWER, Role.MEMBER, Role.ADMIN]
_LEVEL_NAMES = {level: name for name, level in LEVELS.items()}

Term = tuple[str, datetime | None]  # a role and its end


def _covers(held: Term, wanted: Term) -> bool:
    lasts = held[1] is None or (wanted[1] is not None and held[1] >= wanted[1])
    return lasts and GIVABLE.index(held[0]) >= GIVABLE.index(wanted[0])


def _inherited(link: Link, tenant: Tenant) -> dict[int | None, list[Term]]:
    """What this connection gives above the link already. GitLab lists inherited members again at every level."""
    above = tenant.lineage if link.namespace_id else tenant.lineage[:-1]
    rows = Origin.objects.filter(link__tenant__in=above, link__connection=link.connection_id)
    found: dict[int | None, list[Term]] = defaultdict(list)
    for pk, role, ends_at in rows.values_list("gitlab_user_id", "membership__role", "membership__ends_at"):
        found[pk].append((role, ends_at))
    return found


def _given(link: Link) -> list[Origin]:
    rows = link.origins.exclude(gitlab_user_id=None)
    return list(rows.select_related("membership__user", "membership__tenant", "membership__namespace"))


def _change(verb: Verb, link: Link, membership: Membership) -> Change:
    until = f" until {membership.ends_at:%Y-%m-%d}" if membership.ends_at else ""
    return Change(verb, "role", link.path, f"{membership.user} as {membership.role}{until}")


def follow(
    link: Link, tenant: Tenant, found: Found, table: Mapping[str, str | None], people: Mapping[int, User | None]
) -> Iterator[Change]:
    """Make the roles that the link gives match its members. `tenant` is its own, or its namespace's."""
    now = timezone.now()
    inherited = _inherited(link, tenant) if found.with_inherited and found.members else {}
    wanted: dict[tuple[int | None, int, Term], User] = {}
    for pk, member in (found.members or {}).items():
        role, user = table.get(_LEVEL_NAMES.get(member.level, "")), people[pk]
        if not (role and user and user.is_active) or (member.ends_at and member.ends_at <= now) or pk == found.owner_id:
            continue
        term = (Role.MEMBER if link.namespace_id and role == Role.ADMIN else role, member.ends_at)
        if not any(_covers(held, term) for held in inherited.get(pk, ())):
            wanted[pk, user.pk, term] = user
    for origin in _given(link):
        old = origin.membership
        if not wanted.pop((origin.gitlab_user_id, old.user_id, (old.role, old.ends_at)), None):
            yield _change(Verb.REMOVE, link, old)
            roles.take(SYSTEM, old)
    for (gitlab_id, _, (name, ends_at)), person in wanted.items():
        new = Membership(user=person, tenant=tenant, namespace=link.namespace, role=name, ends_at=ends_at)
        Origin.objects.create(membership=roles.give(SYSTEM, new), link=link, gitlab_user_id=gitlab_id)
        yield _change(Verb.ADD, link, new)


def take_all(actor: Actor, link: Link) -> list[Change]:
    changes = []
    for origin in _given(link):
        changes.append(_change(Verb.REMOVE, link, origin.membership))
        roles.take(actor, origin.membership)
    return changes
