"""The dashboard's pages for grants, rates and statements."""

from portal.web.topics import Additions, Panel, Section
from tenants.org.access import Right

ADDITIONS = Additions(
    sections=[
        Section("Grants", "landmark", "/grants/", group="Money"),
        Section("Statements", "receipt-text", "/statements/", group="Money"),
        Section("Rates", "tag", "/rates/", group="Money"),
    ],
    tenant_tabs=[("tenant-budget", "Budget")],
    panels=[
        Panel("home", "home-holds"),
        Panel("tenant", "tenant-hold", lambda actor, tenant: actor.can(Right.READ, tenant)),
        Panel("namespace", "namespace-cost", lambda actor, namespace: actor.can(Right.READ, namespace.tenant)),
        Panel("request", "request-estimate"),
    ],
    stylesheets=["tenure/budgets.css"],
)
