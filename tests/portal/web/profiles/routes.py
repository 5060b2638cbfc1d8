"""Rows of the table of roles by routes, for namespace profiles and adoption."""

from tests.portal.web.routes import ADMINS, OPERATOR, SEERS, Route
from tests.tenants.namespaces.samples import adopted, granted, unmanaged

PROFILE = {"name": "New", "pod_security": "restricted", "network": "tenant", "skip_unreachable": "on"}
ROUTES = {
    "profiles": Route("", OPERATOR),
    "profile-new": Route("", OPERATOR, body=PROFILE),
    "profile": Route("profile", OPERATOR),
    "profile-change": Route("profile", OPERATOR, body=PROFILE),
    "profile-delete": Route("profile", OPERATOR, body={}),
    "profile-grant": Route("profile", OPERATOR, body={"tenant": "@optics"}),
    "profile-withdraw": Route("profile_grant", OPERATOR, body={}),
    "namespace-profile-panel": Route("vision_ns", SEERS, SEERS, is_page=False),
    "namespace-profile": Route("vision_ns", ADMINS, SEERS, {"profile": "@profile"}),
    "adoption": Route("", OPERATOR, body={"tenant": "@vision", "uids": "uid-of-legacy"}, query="?q=leg"),
    "unmanaged": Route("unmanaged", OPERATOR),
    "observed": Route("", OPERATOR),
    "enforce-subtree": Route("", OPERATOR, body={"tenant": "@root"}),
    "namespace-survey": Route("adopted_ns", OPERATOR, OPERATOR, is_page=False),
    "namespace-enforce": Route("adopted_ns", OPERATOR, OPERATOR, {}),
    "namespace-guard-rails": Route("adopted_ns", OPERATOR, OPERATOR, {"guard_rails": "pod_security"}),
    "namespace-release": Route("vision_ns", OPERATOR, SEERS, {}),
    "cluster-leaving-panel": Route("cluster", OPERATOR, is_page=False),
    "cluster-detach": Route("cluster", OPERATOR, body={"name": "main"}),
    "cluster-forget": Route("cluster", OPERATOR, body={"name": "main"}),
}


def prepare(scene):
    """Add to the scene, as attributes, what these routes aim at."""
    granted(scene.history, "For History")
    scene.profile_grant = granted(
        scene.vision, "Wide", daemon_sets=True, labels={"logs.example.edu/index": "${tenant}"}
    )
    scene.profile, scene.unmanaged = scene.profile_grant.profile, unmanaged(scene.cluster, "legacy")
    scene.adopted_ns = adopted(scene.cluster, scene.root, "inherited")
