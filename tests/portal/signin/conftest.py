import sys
from urllib.parse import urlsplit

import pytest
import requests
from django.core.cache import cache
from django.test import Client

from portal.local.processes import Processes, free_port, listening


class Provider:
    """An OIDC provider in a process of its own."""

    def __init__(self, port):
        self.issuer = f"http://127.0.0.1:{port}"

    def knows(self, subject, **claims):
        requests.put(f"{self.issuer}/users/{subject}", json=claims, timeout=10).raise_for_status()

    def answer(self, client, form, start="/accounts/oidc/"):
        """Go to the provider and fill in its page. Gives the path that it sends the browser back to."""
        back = requests.post(client.get(start).url, data=form, allow_redirects=False, timeout=10)
        assert back.is_redirect, back.text
        return urlsplit(back.headers["Location"])._replace(scheme="", netloc="").geturl()

    def sign_in(self, subject, email, email_verified=True, **claims):
        """Gives the browser afterwards. None leaves a claim out."""
        claims |= {"email": email, "email_verified": email_verified}
        self.knows(subject, **{name: value for name, value in claims.items() if value is not None})
        client = Client()
        client.get(self.answer(client, {"sub": subject}))
        return client


@pytest.fixture(autouse=True)
def no_attempts(db):
    """The counts' table belongs to no model, so the flush after a test that commits leaves it as it is."""
    cache.clear()
    yield
    cache.clear()


@pytest.fixture(scope="session")
def providers(tmp_path_factory):
    ports = [free_port(), free_port()]
    with Processes(tmp_path_factory.mktemp("providers")) as processes:
        for port in ports:
            processes.start(f"provider-{port}", [sys.executable, "-m", "oidc_provider_mock", "--port", port])
        processes.wait_for("the providers", lambda: all(map(listening, ports)))
        yield [Provider(port) for port in ports]


@pytest.fixture
def provider(providers, settings):
    settings.TENURE_OIDC_ISSUER = providers[0].issuer
    settings.TENURE_OIDC_CLIENT_ID, settings.TENURE_OIDC_CLIENT_SECRET = "tenure", "sample-secret"
    settings.TENURE_OIDC_NAME = "Sample University"
    return providers[0]
