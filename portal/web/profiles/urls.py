"""Routes of the pages for namespace profiles and adoption."""

from portal.web.profiles import adoption, leaving, profiles
from portal.web.routing import FORM, PAGE, route

NAMESPACE, CLUSTER = "namespaces/<int:pk>/", "operator/clusters/<int:pk>/"

urlpatterns = [
    route(PAGE, "profiles/", profiles.listing, "profiles"),
    route(FORM, "profiles/new/", profiles.new, "profile-new"),
    route(PAGE, "profiles/<int:pk>/", profiles.detail, "profile"),
    route(FORM, "profiles/<int:pk>/change/", profiles.change, "profile-change"),
    route(FORM, "profiles/<int:pk>/delete/", profiles.delete, "profile-delete"),
    route(FORM, "profiles/<int:pk>/grant/", profiles.grant, "profile-grant"),
    route(FORM, "profiles/grants/<int:pk>/withdraw/", profiles.withdraw, "profile-withdraw"),
    route(PAGE, f"{NAMESPACE}profile/panel/", profiles.panel, "namespace-profile-panel"),
    route(FORM, f"{NAMESPACE}profile/", profiles.choose, "namespace-profile"),
    route(FORM, "adoption/", adoption.unmanaged, "adoption"),
    route(PAGE, "adoption/unmanaged/<int:pk>/", adoption.inspect, "unmanaged"),
    route(PAGE, "adoption/observed/", adoption.observed, "observed"),
    route(FORM, "adoption/enforce/", adoption.enforce_subtree, "enforce-subtree"),
    route(PAGE, f"{NAMESPACE}survey/", adoption.survey, "namespace-survey"),
    route(FORM, f"{NAMESPACE}enforce/", adoption.enforce, "namespace-enforce"),
    route(FORM, f"{NAMESPACE}guard-rails/", adoption.guard_rails, "namespace-guard-rails"),
    route(FORM, f"{NAMESPACE}release/", leaving.release, "namespace-release"),
    route(PAGE, f"{CLUSTER}leaving/", leaving.panel, "cluster-leaving-panel"),
    route(FORM, f"{CLUSTER}detach/", leaving.detach, "cluster-detach"),
    route(FORM, f"{CLUSTER}forget/", leaving.forget, "cluster-forget"),
]
