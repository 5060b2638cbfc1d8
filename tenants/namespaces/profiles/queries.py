"""Reads of profiles and of their grants."""

from django.db.models import Count, Q, QuerySet

from tenants.clusters.models import Cluster
from tenants.namespaces.models import Profile, ProfileGrant
from tenants.org.access import Actor
from tenants.org.errors import RuleBroken
from tenants.org.models import Tenant


def grants(actor: Actor) -> QuerySet[ProfileGrant]:
    """Those to tenants that the actor can see, which include the ones above their own."""
    seen = Q() if actor.is_operator else Q(tenant__in=Tenant.objects.filter(actor.visible()))
    return ProfileGrant.objects.filter(seen).select_related("profile", "tenant")


def profiles(actor: Actor) -> QuerySet[Profile]:
    granted = Q() if actor.is_operator else Q(pk__in=grants(actor).values("profile"))
    return Profile.objects.filter(granted).select_related("cluster")


def with_counts(rows: QuerySet[Profile]) -> QuerySet[Profile]:
    """Adds `used_by`, which counts every branch and so is for operators."""
    return rows.annotate(used_by=Count("namespaces"))


def granted_over(tenant: Tenant) -> Q:
    return Q(pk__in=ProfileGrant.objects.filter(tenant__in=tenant.lineage).values("profile"))


def offered(tenant: Tenant, cluster: Cluster) -> QuerySet[Profile]:
    """What a namespace of this tenant on this cluster can have."""
    return Profile.objects.filter(granted_over(tenant), Q(cluster=None) | Q(cluster=cluster)).order_by("name")


def check_offered(profile: Profile, tenant: Tenant, cluster: Cluster) -> None:
    if not offered(tenant, cluster).filter(pk=profile.pk).exists():
        raise RuleBroken(
            f"{profile} is not granted to {tenant} on {cluster}. An operator can grant it.", field="profile"
        )


def defaults_on(cluster: Cluster) -> dict[int, Profile]:
    """What new namespaces start with, by the tenant at the top of each subtree."""
    here = Q(profile__cluster=None) | Q(profile__cluster=cluster)
    rows = ProfileGrant.objects.filter(here, is_default=True).prefetch_related("profile")
    return {grant.tenant_id: grant.profile for grant in rows}
