"""The dashboard's pages for GitLab, rosters and the organisation file."""

from portal.web.topics import Additions, Panel, Section
from tenants.org.access import Right

ADDITIONS = Additions(
    sections=[Section("GitLab", "git-branch", "/gitlab/", for_operators=True, group="Manage")],
    tenant_tabs=[("tenant-sources", "Import")],
    panels=[
        Panel("namespace", "namespace-project"),
        Panel("home", "gitlab-waiting", when=lambda actor, _: actor.is_operator or bool(actor.paths(Right.MANAGE))),
    ],
)
