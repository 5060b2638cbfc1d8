"""Rows of the table of roles by routes, for GitLab, rosters and the organisation file."""

import io

from tests.gitlab_server import TOKEN
from tests.portal import sources_scene
from tests.portal.web.routes import ADMINS, EVERYONE, OPERATOR, READERS, SEERS, Route

SETTINGS = {"personal_projects": "members", "minutes_between_syncs": 15, "rate_limit": 200, "owner": "admin"}
DEPLOYERS = ADMINS | {"student", "visitor"}


class Upload(io.BytesIO):
    """It can be sent twice: for the preview, and to confirm."""

    name = "upload"

    def read(self):
        return self.getvalue()


def connection_form(scene):
    own = {"url": sources_scene.gitlab().url, "token": TOKEN, "group": "second", "tenant": scene.vision.pk}
    return SETTINGS | own | {"cluster": scene.cluster.pk}


ROUTES = {
    "tenant-sources": Route("vision", READERS, SEERS),
    "roster-new": Route("vision", ADMINS, SEERS, {"text": "new@example.edu", "per": "student", "role": "member"}),
    "roster": Route("roster", ADMINS, set()),
    "orgfile-export": Route("empty", ADMINS, READERS, is_page=False),
    "orgfile-apply": Route("vision", ADMINS, SEERS, {"file": Upload(b"name: Vision Lab\ntenants: [{name: New}]")}),
    "gitlab": Route("", OPERATOR),
    "gitlab-connect": Route("", OPERATOR, body=connection_form),
    "gitlab-connection": Route("connection", OPERATOR),
    "gitlab-change": Route("connection", OPERATOR, body=SETTINGS | {"cluster": "@cluster"}),
    "gitlab-sync": Route("connection", OPERATOR, body={}, is_button=True),
    "gitlab-enable": Route("connection", OPERATOR, body={}, is_button=True),
    "gitlab-secret": Route("connection", OPERATOR, body={}),
    "gitlab-disconnect": Route("connection", OPERATOR, body={}),
    "gitlab-held": Route("", EVERYONE),
    "gitlab-waiting": Route("", EVERYONE, is_page=False),
    "gitlab-keep": Route("held", ADMINS, READERS, {}),
    "namespace-project": Route("vision_ns", SEERS, SEERS, is_page=False),
    "deploy-new": Route("vision_ns", DEPLOYERS, SEERS, {"days": 30}),
    "deploy-revoke": Route("credential", DEPLOYERS, SEERS, {}),
}


def prepare(scene):
    vars(scene).update(sources_scene.rows(scene))
