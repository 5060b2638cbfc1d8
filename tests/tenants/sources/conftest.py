import pytest

from tests.gitlab_server import GitLabServer
from tests.tenants.sources.following import Following


@pytest.fixture
def gitlab(settings):
    with GitLabServer() as server:
        settings.TENURE_OIDC_ISSUER = server.url
        yield server


@pytest.fixture
def bio(campus, gitlab):
    return Following(campus, gitlab)
