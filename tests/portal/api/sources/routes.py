"""What the tests of every call need to know about GitLab, rosters and the organisation file. See `table.py`."""

from types import SimpleNamespace

from tenants.namespaces.models import Namespace
from tenants.sources.models import Link, Roster
from tests.gitlab_server import TOKEN
from tests.portal import sources_scene
from tests.portal.api.table import ADMINS, EVERYONE, OPERATOR, OPERATORS, READERS, SEERS, Call

CONNECTION = {"url": "$gitlab", "token": TOKEN, "group": "second", "tenant": "$vision", "cluster": "main"}
YAML = {"body": "name: Vision Lab\ntenants: [{name: New}]", "content_type": "application/yaml"}
ANY_ADMIN = ADMINS | {"historian", "outside"}
DEPLOYERS = ADMINS | {"student", "visitor"}

TABLE = [
    Call("POST tenants/$vision/roster/", ADMINS, SEERS, {"text": "new@example.edu", "per": "student"}),
    Call("POST tenants/$vision/roster/?dry_run=true", ADMINS, SEERS, {"text": "new@example.edu"}),
    Call("GET rosters/", EVERYONE),
    Call("GET rosters/$roster/", ADMINS | {"reader"}),
    Call("GET export/", ANY_ADMIN | {"reader"}, EVERYONE),
    Call("GET export/?subtree=$vision", ADMINS | {"reader"}, SEERS),
    Call("POST apply/?subtree=$vision", ADMINS, SEERS, **YAML),
    Call("POST apply/?subtree=$vision&dry_run=true", ADMINS, SEERS, **YAML),
    Call("GET gitlab-connections/", OPERATORS, EVERYONE),
    Call("POST gitlab-connections/", OPERATOR, SEERS, CONNECTION, 201),
    Call("GET gitlab-connections/$connection/", OPERATORS, EVERYONE),
    Call("PATCH gitlab-connections/$connection/", OPERATOR, EVERYONE, {"enabled": True}),
    Call("DELETE gitlab-connections/$connection/", OPERATOR, EVERYONE, status=204),
    Call("GET gitlab-connections/$connection/syncs/", OPERATORS, EVERYONE),
    Call("POST gitlab-connections/$connection/syncs/", OPERATOR, EVERYONE, status=202),
    Call("POST gitlab-connections/$connection/hook-secret/", OPERATOR, EVERYONE),
    Call("POST gitlab-hook/", set(), EVERYONE),
    Call("GET gitlab-links/", EVERYONE),
    Call("POST gitlab-links/$held/keep/", ADMINS, READERS, status=204),
    Call("GET deploy-credentials/", EVERYONE),
    Call("POST deploy-credentials/", DEPLOYERS - {"inside"}, SEERS, {"namespace": "$namespace"}, 201),
    Call("DELETE deploy-credentials/$credential/", DEPLOYERS, SEERS, status=204),
]
ROWS = {
    "rosters": "roster",
    "gitlab-connections": "connection",
    "gitlab-links": "held",
    "deploy-credentials": "credential",
}


def fill(campus):
    return sources_scene.rows(campus) | {"gitlab": SimpleNamespace(pk=sources_scene.gitlab().url)}


def grow(campus, tenants):
    Roster.objects.bulk_create(Roster(tenant=tenant, size=0, rows=[]) for tenant in tenants)
    Link.objects.bulk_create(map(sources_scene.link, Namespace.objects.filter(tenant__in=tenants)))
