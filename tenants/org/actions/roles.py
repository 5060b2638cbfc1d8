"""Giving, changing and taking away roles."""

import copy
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from tenants.org import audit
from tenants.org.access import SYSTEM, Actor, Right, require, require_operator, require_writable
from tenants.org.errors import BadInput, Forbidden, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import GroupMapping, Membership, Memberships, Role, Tenant, User
from tenants.org.names import clean_email, clean_line
from tenants.org.notifications import notify
from tenants.org.pushes import needs_push

WARNING_BEFORE_END = timedelta(days=7)
# The accounts of deploy credentials. Each has one role, for good.
MACHINE_DOMAIN = "@deploy.invalid"
_INVITED = {"password": "!"}


def clean_person_email(text: str) -> str:
    if (email := clean_email(text)).endswith(MACHINE_DOMAIN):
        raise BadInput(f"{email} is the address of a deploy credential, not of a person.", field="email")
    return email


def person_for(email: str) -> User:
    """The person with this address, invited now if they are new."""
    user, _ = User.objects.get_or_create(email=clean_person_email(email), defaults=_INVITED)
    return user


def people_for(emails: Collection[str]) -> dict[str, User]:
    """`person_for`, for many addresses that `clean_person_email` has passed. The caller holds the lock."""
    people = User.objects.in_bulk(emails, field_name="email")
    invited = {email: User(email=email, **_INVITED) for email in emails if email not in people}
    User.objects.bulk_create(invited.values(), batch_size=1000)
    return people | invited


def _check(role: str, namespace_id: int | None = None, ends_at: datetime | None = None) -> None:
    if role not in Role.values:
        raise BadInput(f"{role!r} is not a role. Choose one of {', '.join(Role.values)}.", field="role")
    if namespace_id and role not in (Role.VIEWER, Role.MEMBER):
        raise BadInput("Only viewer and member can be held on one namespace.", field="role")
    if ends_at and ends_at <= timezone.now():
        raise BadInput("The end must be in the future.", field="ends_at")


def _is_admin_until(user: User, tenant: Tenant, end: datetime | None) -> bool:
    """None is for good."""
    lasting = Q(ends_at=None) | Q(ends_at__gte=end) if end else Q(ends_at=None)
    return user.is_operator or user.memberships.filter(lasting, tenant__in=tenant.lineage, role=Role.ADMIN).exists()


def _check_is_no_extension(actor: Actor, membership: Membership) -> None:
    """An admin whose role ends cannot use it to stay longer."""
    if membership.user == actor.user and not _is_admin_until(membership.user, membership.tenant, membership.ends_at):
        raise Forbidden("You cannot give yourself a role that outlasts your own. Ask another admin.", field="ends_at")


def _described(membership: Membership) -> dict[str, Any]:
    namespace = membership.namespace.name if membership.namespace else None
    return {"role": membership.role, "namespace": namespace, "ends_at": membership.ends_at}


def _twins(membership: Membership) -> Memberships:
    return Membership.objects.filter(
        user=membership.user,
        tenant=membership.tenant,
        namespace=membership.namespace_id,
        role=membership.role,
        mapping=membership.mapping,
        origin=None,
    ).exclude(pk=membership.pk)


def give(actor: Actor, membership: Membership) -> Membership:
    """Store a new role. The caller holds the lock and has checked the actor."""
    membership.save()
    tenant, user = membership.tenant, membership.user
    audit.record(actor, "role.given", tenant, user.email, new=_described(membership))
    if actor.user not in (None, user):
        place = f"the namespace {membership.namespace}" if membership.namespace else tenant.name
        title = f"{actor.user} gave you the role {membership.role} in {place}"
        body = "" if user.last_login else f"To start, sign in as {user.email}."
        notify([user], f"role:{membership.pk}:given", title, body=body, link="/")
    needs_push(tenant, only=tenant)
    return membership


def take(actor: Actor, membership: Membership, action: str = "role.removed") -> None:
    """Delete a role. The caller holds the lock and has checked the actor."""
    audit.record(actor, action, membership.tenant, membership.user.email, old=_described(membership))
    needs_push(membership.tenant, only=membership.tenant)
    membership.delete()


@transaction.atomic
def add_member(
    *,
    actor: Actor,
    tenant: Tenant,
    email: str,
    role: str,
    namespace_id: int | None = None,
    ends_at: datetime | None = None,
) -> Membership:
    """Give a role to an address. Someone new gets it when they first sign in with that address, verified."""
    lock_tree(tenant)
    require(actor, Right.MANAGE, tenant)
    if namespace_id and not tenant.namespaces.filter(pk=namespace_id).exists():
        raise BadInput(f"{tenant} has no such namespace.", field="namespace")
    user = person_for(email)
    membership = Membership(user=user, tenant=tenant, role=role, namespace_id=namespace_id, ends_at=ends_at)
    check_new(actor, membership)
    if _twins(membership).in_force(timezone.now()).exists():
        raise RuleBroken(f"{user.email} already has the role {role} here.", field="email")
    return give(actor, membership)


def check_new(actor: Actor, membership: Membership) -> None:
    """Whether the actor may give this role by hand, to someone who lacks it."""
    require(actor, Right.MANAGE, membership.tenant)
    _check(membership.role, membership.namespace_id, membership.ends_at)
    if not membership.user.is_active:
        raise RuleBroken(f"{membership.user.email} was offboarded. An operator can let them back in.", field="email")
    _check_is_no_extension(actor, membership)


def check_is_given_by_hand(membership: Membership) -> None:
    if membership.mapping:
        raise RuleBroken(
            f"This role comes from the sign-in group {membership.mapping.group} and would come back. "
            "Change the group, or its mapping."
        )
    if hasattr(membership, "origin"):
        raise RuleBroken(membership.origin.advice)


@transaction.atomic
def change_membership(*, actor: Actor, membership: Membership, role: str, ends_at: datetime | None) -> Membership:
    lock_tree(membership)
    require(actor, Right.MANAGE, membership.tenant)
    _check(role, membership.namespace_id, ends_at)
    check_is_given_by_hand(membership)
    old, changed = _described(membership), copy.copy(membership)
    changed.role, changed.ends_at = role, ends_at
    if _twins(changed).in_force(timezone.now()).exists():
        raise RuleBroken(f"{membership.user.email} already has the role {role} here.", field="role")
    _check_is_no_extension(actor, changed)
    changed.save()
    membership.refresh_from_db()
    audit.record(actor, "role.changed", membership.tenant, membership.user.email, old=old, new=_described(membership))
    needs_push(membership.tenant, only=membership.tenant)
    return membership


@transaction.atomic
def remove_member(*, actor: Actor, membership: Membership) -> None:
    """Take a role away. Anyone may give up their own."""
    lock_tree(membership)
    if membership.user == actor.user and not actor.confined_to:
        require_writable(actor)
    else:
        require(actor, Right.MANAGE, membership.tenant)
    check_is_given_by_hand(membership)
    take(actor, membership)


def end_lapsed_roles(now: datetime) -> None:
    """Warn of roles that end soon, and take those that have ended out of the clusters."""
    ending = Membership.objects.filter(ends_at__lte=now + WARNING_BEFORE_END).select_related("user", "tenant")
    for membership in ending.exclude(warned_of=F("ends_at")).filter(ends_at__gt=now):
        with transaction.atomic():
            end = timezone.localtime(membership.ends_at)
            title = f"Your role {membership.role} in {membership.tenant} ends on {end:%d %B %Y, %H:%M %Z}"
            notify([membership.user], f"role:{membership.pk}:ends:{end.timestamp()}", title, link="/")
            Membership.objects.filter(pk=membership.pk).update(warned_of=membership.ends_at)
    if (lapsed := ending.filter(ends_at__lte=now)).exists():
        with transaction.atomic():
            lock_tree()
            for membership in lapsed:
                title = f"Your role {membership.role} in {membership.tenant} has ended"
                notify([membership.user], f"role:{membership.pk}:ended", title, link="/")
                take(SYSTEM, membership, "role.ended")


@transaction.atomic
def map_group(*, actor: Actor, group: str, tenant: Tenant, role: str) -> GroupMapping:
    lock_tree(tenant)
    require(actor, Right.MANAGE, tenant)
    _check(role)
    # A mapping has no end, and who is in a group is known only at each sign-in: the actor may be, now or later.
    if actor.user and not _is_admin_until(actor.user, tenant, None):
        raise Forbidden(f"A group's roles would outlast yours in {tenant}. Ask an admin whose role has no end.")
    mapping, new = GroupMapping.objects.get_or_create(group=clean_line(group, "group", 200), tenant=tenant, role=role)
    if not new:
        raise RuleBroken(f"The group {mapping.group} already gives the role {role} here.", field="group")
    audit.record(actor, "group.mapped", tenant, mapping.group, new={"role": role})
    return mapping


@transaction.atomic
def unmap_group(*, actor: Actor, mapping: GroupMapping) -> None:
    """Stop mapping a group, and take away at once the roles that it gave."""
    lock_tree(mapping)
    require(actor, Right.MANAGE, mapping.tenant)
    audit.record(actor, "group.unmapped", mapping.tenant, mapping.group, old={"role": mapping.role})
    for membership in mapping.memberships.select_related("user", "tenant"):
        take(actor, membership)
    mapping.delete()


def follow_groups(user: User, groups: Collection[str]) -> None:
    """Make the person's mapped roles match the groups of this sign-in. The caller holds the lock."""
    wanted = {mapping.pk: mapping for mapping in GroupMapping.objects.filter(group__in=groups)}
    for membership in user.memberships.exclude(mapping=None):
        if wanted.pop(membership.mapping_id or 0, None) is None:
            take(SYSTEM, membership)
    for mapping in wanted.values():
        give(SYSTEM, Membership(user=user, tenant=mapping.tenant, role=mapping.role, mapping=mapping))


def check_an_operator_remains(without: User) -> None:
    if without.is_operator and not User.objects.filter(is_operator=True, is_active=True).exclude(pk=without.pk):
        raise RuleBroken(f"{without.email} is the last operator. Make someone else an operator first.")


@transaction.atomic
def set_operator(*, actor: Actor, user: User, is_operator: bool) -> User:
    require_operator(actor)
    lock_tree(user)
    if is_operator != user.is_operator:
        check_an_operator_remains(user)
        if not user.is_active:
            raise RuleBroken(f"{user.email} was offboarded. Let them back in first.")
        user.is_operator = is_operator
        user.save(update_fields=["is_operator"])
        audit.record(actor, "operator.changed", None, user.email, old=not is_operator, new=is_operator)
    return user
