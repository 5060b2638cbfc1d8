"""Profiles and unmanaged namespaces for tests that have no cluster to ask."""

from tenants.lifecycle.adoption import adopt_namespaces
from tenants.namespaces.models import Profile
from tenants.namespaces.profiles.grants import grant_profile
from tenants.org.access import SYSTEM


def granted(tenant, name, is_default=False, **settings):
    profile = Profile.objects.create(name=name, **settings)
    return grant_profile(actor=SYSTEM, profile=profile, tenant=tenant, is_default=is_default)


def unmanaged(cluster, name, was_ours=False):
    """As the observer records one."""
    return cluster.other_namespaces.create(name=name, uid=f"uid-of-{name}", was_ours=was_ours)


def adopted(cluster, tenant, name):
    [row] = adopt_namespaces(actor=SYSTEM, cluster=cluster, tenant=tenant, uids=[unmanaged(cluster, name).uid])
    return row
