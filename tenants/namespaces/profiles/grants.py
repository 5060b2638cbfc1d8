"""Granting profiles to subtrees. A namespace that is under no grant of its profile goes back to the standard."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.lookups import StartsWith
from django.utils import timezone

from tenants.namespaces.actions import subject
from tenants.namespaces.models import Namespace, Profile, ProfileGrant
from tenants.org import audit
from tenants.org import queries as org
from tenants.org.access import SYSTEM, Actor, Right, require_operator
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.org.notifications import notify
from tenants.org.pushes import needs_push


@transaction.atomic
def grant_profile(*, actor: Actor, profile: Profile, tenant: Tenant, is_default: bool = False) -> ProfileGrant:
    """Granting it again changes only `is_default`. A tenant has one default, so this one replaces another."""
    require_operator(actor)
    lock_tree(profile, tenant)
    if is_default:
        ProfileGrant.objects.filter(tenant=tenant).update(is_default=False)
    grant, _ = ProfileGrant.objects.update_or_create(
        profile=profile, tenant=tenant, defaults={"is_default": is_default}
    )
    audit.record(actor, "profile.granted", tenant, profile, new={"default": is_default})
    return grant


def _ungranted(rows: Collection[Namespace]) -> list[Namespace]:
    if not (chosen := [row for row in rows if row.profile_id]):
        return []
    grants = ProfileGrant.objects.filter(profile__in={row.profile_id for row in chosen})
    held = set(grants.values_list("profile", "tenant"))
    return [row for row in chosen if not any((row.profile_id, pk) in held for pk in row.tenant.lineage)]


def resting_on(grant: ProfileGrant) -> QuerySet[Namespace]:
    """The namespaces that would lose the profile with this grant."""
    others = grant.profile.grants.exclude(pk=grant.pk).filter(StartsWith(OuterRef("tenant__path"), F("tenant__path")))
    rows = grant.profile.namespaces.filter(~Exists(others), tenant__path__startswith=grant.tenant.path)
    return rows.select_related("tenant", "cluster").defer("applied").order_by("name", "pk")


def _drop(actor: Actor, rows: list[Namespace]) -> None:
    admins = org.holders(Right.MANAGE, {pk for row in rows for pk in row.tenant.lineage})
    for row in rows:
        Namespace.objects.filter(pk=row.pk).want_push(profile=None)
        audit.record(actor, "namespace.profile_lost", row.tenant, subject(row), old=str(row.profile))
        notify(
            next((admins[pk] for pk in reversed(row.tenant.lineage) if admins[pk]), []),
            f"namespace:{row.pk}:profile-lost:{timezone.now().timestamp()}",
            f"The namespace {row} is back on the standard profile",
            body=f"{row.profile} is not granted to {row.tenant}. Running pods stay; the profile's own objects go.",
            link=f"/namespaces/{row.pk}/",
        )
    needs_push()


@transaction.atomic
def withdraw_grant(*, actor: Actor, grant: ProfileGrant) -> None:
    require_operator(actor)
    lock_tree(grant)
    _drop(actor, list(resting_on(grant)))
    audit.record(actor, "profile.withdrawn", grant.tenant, grant.profile)
    grant.delete()


def drop_ungranted(rows: Collection[Namespace]) -> bool:
    """For those that have moved out from under a grant. Gives whether any had, and so must be read again."""
    if not (suspects := _ungranted(rows)):
        return False
    with transaction.atomic():
        lock_tree()
        fresh = Namespace.objects.filter(pk__in=[row.pk for row in suspects])
        _drop(SYSTEM, _ungranted(fresh.select_related("tenant", "cluster", "profile")))
    return True
