"""Routes for GitLab, rosters and the organisation file."""

from portal.api.conventions.routing import TENANT, route
from portal.api.sources.gitlab import Connections, Hook
from portal.api.sources.orgfile import OrganisationFile
from portal.api.sources.projects import DeployCredentials, Links
from portal.api.sources.rosters import Enrolling, Rosters

CONNECTION = "gitlab-connections/<int:id>/"

urlpatterns = [
    route(f"{TENANT}roster/", Enrolling, post="enrol_class"),
    route("rosters/", Rosters, get="list_rosters"),
    route("rosters/<int:id>/", Rosters, get="get_roster"),
    route("export/", OrganisationFile, get="export_organisation"),
    route("apply/", OrganisationFile, post="apply_organisation"),
    route("gitlab-connections/", Connections, get="list_gitlab_connections", post="connect_gitlab"),
    route(
        CONNECTION,
        Connections,
        get="get_gitlab_connection",
        patch="change_gitlab_connection",
        delete="disconnect_gitlab",
    ),
    route(f"{CONNECTION}syncs/", Connections, get="list_gitlab_syncs", post="sync_gitlab"),
    route(f"{CONNECTION}hook-secret/", Connections, post="replace_hook_secret"),
    route("gitlab-hook/", Hook, post="receive_gitlab_hook"),
    route("gitlab-links/", Links, get="list_gitlab_links"),
    route("gitlab-links/<int:id>/keep/", Links, post="keep_gitlab_link"),
    route("deploy-credentials/", DeployCredentials, get="list_deploy_credentials", post="issue_deploy_credential"),
    route("deploy-credentials/<int:id>/", DeployCredentials, delete="revoke_deploy_credential"),
]
