"""What the tests of every call need to know about namespace profiles and adoption. See `table.py`."""

from tenants.namespaces.models import Namespace, OtherNamespace, Profile, ProfileGrant
from tests.portal.api.table import ADMINS, EVERYONE, OPERATOR, OPERATORS, SEERS, Call
from tests.tenants.namespaces.samples import adopted, granted, unmanaged

TABLE = [
    Call("GET profiles/", EVERYONE),
    Call("POST profiles/", OPERATOR, EVERYONE, {"name": "New"}, 201),
    Call("POST profiles/try/", OPERATOR, EVERYONE, {"name": "New"}),
    Call("GET profiles/$profile/", SEERS),
    Call("PATCH profiles/$profile/", OPERATOR, SEERS, {"network": "tenant"}),
    Call("PATCH profiles/$profile/?dry_run=true", OPERATOR, SEERS, {"network": "tenant"}),
    Call("DELETE profiles/$profile/", OPERATOR, SEERS, status=204),
    Call("GET profile-grants/", EVERYONE),
    Call("POST profile-grants/", OPERATOR, SEERS, {"profile": "$profile", "tenant": "$vision"}, 201),
    Call("DELETE profile-grants/$profile_grant/", OPERATOR, SEERS, status=204),
    Call("GET profile-grants/$profile_grant/namespaces/", OPERATORS, SEERS),
    Call("GET namespaces/$namespace/profile/", SEERS),
    Call("PATCH namespaces/$namespace/profile/", ADMINS, SEERS, {"profile": "$profile"}),
    Call("PATCH namespaces/$adopted/guard-rails/", OPERATOR, SEERS - {"visitor"}, {"guard_rails": ["pod_security"]}),
    Call("GET clusters/main/unmanaged/", EVERYONE),
    Call("GET unmanaged/$unmanaged/survey/", OPERATORS),
    Call("POST clusters/main/adopt/", OPERATOR, SEERS, {"tenant": "$vision", "uids": ["uid-of-vision-legacy"]}, 201),
    Call("GET observed/", EVERYONE),
    Call("GET namespaces/$namespace/survey/", OPERATORS, SEERS),
    Call("POST namespaces/$adopted/enforce/", OPERATOR, SEERS - {"visitor"}, {}),
    Call("POST tenants/$vision/enforce/", OPERATOR, SEERS, {}),
    Call("POST namespaces/$namespace/release/", OPERATOR, SEERS, status=202),
    Call("POST clusters/main/detach/", OPERATOR, EVERYONE, status=202),
    # The stand-in answers, which is the one thing that stops an operator.
    Call("POST clusters/main/forget/", OPERATOR, EVERYONE, status=409),
]
ROWS = {"profiles": "profile", "profile-grants": "profile_grant", "unmanaged": "unmanaged"}


def fill(campus):
    granted(campus.history, "For history")
    grant = granted(campus.vision, "For vision")
    return {
        "profile": grant.profile,
        "profile_grant": grant,
        "unmanaged": unmanaged(campus.cluster, "vision-legacy"),
        "adopted": adopted(campus.cluster, campus.vision, "vision-old"),
    }


def grow(campus, tenants):
    profiles = Profile.objects.bulk_create(Profile(name=tenant.slug) for tenant in tenants)
    ProfileGrant.objects.bulk_create(ProfileGrant(profile=p, tenant=t) for p, t in zip(profiles, tenants, strict=True))
    OtherNamespace.objects.bulk_create(
        OtherNamespace(cluster=campus.cluster, name=f"old-{t.slug}", uid=t.slug, was_ours=False) for t in tenants
    )
    Namespace.objects.filter(tenant__in=tenants).update(mode="observe")
