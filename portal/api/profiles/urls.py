"""Routes for namespace profiles and adoption."""

from portal.api.conventions.routing import CLUSTER, TENANT, route
from portal.api.profiles.adoption import AdoptedNamespaces, AdoptedSubtrees, Adoption
from portal.api.profiles.profiles import NamespaceProfiles, ProfileGrants, Profiles

NAMESPACE = "namespaces/<int:id>/"

urlpatterns = [
    route("profiles/", Profiles, get="list_profiles", post="create_profile"),
    route("profiles/try/", Profiles, post="try_profile"),
    route("profiles/<int:id>/", Profiles, get="get_profile", patch="change_profile", delete="delete_profile"),
    route("profile-grants/", ProfileGrants, get="list_profile_grants", post="grant_profile"),
    route("profile-grants/<int:id>/", ProfileGrants, delete="withdraw_profile_grant"),
    route("profile-grants/<int:id>/namespaces/", ProfileGrants, get="list_resting_namespaces"),
    route(f"{NAMESPACE}profile/", NamespaceProfiles, get="get_namespace_profile", patch="set_namespace_profile"),
    route(f"{NAMESPACE}guard-rails/", NamespaceProfiles, patch="set_guard_rails"),
    route(f"{CLUSTER}unmanaged/", Adoption, get="list_unmanaged"),
    route("unmanaged/<int:id>/survey/", Adoption, get="survey_unmanaged"),
    route(f"{CLUSTER}adopt/", Adoption, post="adopt_namespaces"),
    route("observed/", Adoption, get="list_observed"),
    route(f"{NAMESPACE}survey/", AdoptedNamespaces, get="survey_namespace"),
    route(f"{NAMESPACE}enforce/", AdoptedNamespaces, post="enforce_namespace"),
    route(f"{TENANT}enforce/", AdoptedSubtrees, post="enforce_subtree"),
    route(f"{NAMESPACE}release/", AdoptedNamespaces, post="release_namespace"),
    route(f"{CLUSTER}detach/", Adoption, post="detach_cluster"),
    route(f"{CLUSTER}forget/", Adoption, post="forget_cluster"),
]
