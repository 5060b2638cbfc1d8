"""Routes of the pages for GitLab, rosters and the organisation file."""

from portal.web.routing import BUTTON, FORM, PAGE, route
from portal.web.sources import gitlab, orgfile, projects, rosters, tab

urlpatterns = [
    route(PAGE, "tenants/<int:pk>/import/", tab.sources, "tenant-sources"),
    route(FORM, "tenants/<int:pk>/import/class/", rosters.enrol, "roster-new"),
    route(PAGE, "tenants/class-lists/<int:pk>/", rosters.progress, "roster"),
    route(PAGE, "tenants/<int:pk>/export/", orgfile.download, "orgfile-export"),
    route(FORM, "tenants/<int:pk>/import/file/", orgfile.upload, "orgfile-apply"),
    route(PAGE, "gitlab/", gitlab.connections, "gitlab"),
    route(FORM, "gitlab/connect/", gitlab.connect, "gitlab-connect"),
    route(PAGE, "gitlab/<int:pk>/", gitlab.connection, "gitlab-connection"),
    route(FORM, "gitlab/<int:pk>/settings/", gitlab.change, "gitlab-change"),
    route(BUTTON, "gitlab/<int:pk>/sync/", gitlab.sync, "gitlab-sync"),
    route(BUTTON, "gitlab/<int:pk>/enable/", gitlab.enable, "gitlab-enable"),
    route(FORM, "gitlab/<int:pk>/hook/", gitlab.replace_secret, "gitlab-secret"),
    route(FORM, "gitlab/<int:pk>/disconnect/", gitlab.disconnect, "gitlab-disconnect"),
    route(PAGE, "gitlab/held/", projects.held, "gitlab-held"),
    route(PAGE, "gitlab/held/waiting/", projects.waiting, "gitlab-waiting"),
    route(FORM, "gitlab/held/<int:pk>/keep/", projects.keep, "gitlab-keep"),
    route(PAGE, "namespaces/<int:pk>/project/", projects.panel, "namespace-project"),
    route(FORM, "namespaces/<int:pk>/deploy/", projects.issue, "deploy-new"),
    route(FORM, "namespaces/deploy/<int:pk>/revoke/", projects.revoke, "deploy-revoke"),
]
