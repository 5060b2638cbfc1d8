"""The schema is sound, the API keeps to it, and its page works."""

import io
import os
import socket
from urllib.parse import urlsplit

import pytest
import requests
import schemathesis
import yaml
from django.core.management import call_command
from hypothesis import HealthCheck, Phase, given, settings, strategies
from playwright.sync_api import expect
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests.browser import chromium
from tests.portal.api.callers import Caller, secret_of, undone

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "5"))  # for each call


def test_the_schema_is_valid_and_made_without_warnings():
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=io.StringIO())


def test_the_schema_comes_as_yaml_too():
    assert yaml.safe_load(Caller().send("GET", "schema/?format=yaml").content) == Caller().get("schema/")


@pytest.fixture
def own_servers_only(monkeypatch, settings, stand_in):
    """An address that a case makes up is never called."""
    own, look_up = {urlsplit(url).netloc for url in (stand_in, settings.REDIS_URL)}, socket.getaddrinfo

    def guarded(host, port, *more, **options):
        if f"{host}:{port}" not in own:
            raise socket.gaierror(socket.EAI_NONAME, "not one of the tests' own servers")
        return look_up(host, port, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(campus, ids, addresses, own_servers_only):
    """Cases go through the test client, and each is undone."""
    operator = Caller(secret_of(campus.operator))
    # Made-up ids would stop nearly every case at a 404.
    real = {"cluster": "main", "namespace": ids.namespace, "user": ids.student}
    real |= dict.fromkeys(["tenant", "parent", "under", "subtree", "personal_parent"], ids.vision)
    statuses = []

    def fuzz(operation):
        @settings(max_examples=EXAMPLES, database=None, phases=[Phase.generate], suppress_health_check=HealthCheck)
        @given(strategies.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode))
        def attempt(case):
            path = addresses(operation.path.removeprefix("/api/v1/"))
            for part in (case.query, case.body):
                if isinstance(part, dict):
                    part.update({name: real[name] for name in real if type(part.get(name)) is type(real[name])})
            sent = requests.Request(**case.as_transport_kwargs(base_url="http://testserver")).prepare()
            with undone():
                address = f"{path}?{urlsplit(sent.url).query}"
                answer = operator.send(operation.method.upper(), address, sent.body)
            statuses.append(answer.status_code)
            assert answer.status_code < 500
            if answer.get("Content-Type") == "application/yaml":
                return  # schemathesis reads one YAML document, and the install manifest has several
            headers = {name.lower(): [value] for name, value in answer.items()}
            response = schemathesis.Response(answer.status_code, headers, answer.content, sent, 0, verify=False)
            case.validate_response(response, checks=[status_code_conformance, response_schema_conformance])

        attempt()

    for found in schemathesis.openapi.from_dict(Caller().get("schema/")).get_all_operations():
        fuzz(found.ok())
    assert sum(status < 300 for status in statuses) > len(statuses) / 5, "too few cases got past the checks of input"


def test_the_page_makes_a_call_in_chromium_under_the_policy_and_with_no_other_host(campus, live_server):
    secret, troubles = secret_of(campus.student), []
    with chromium() as browser:
        page = browser.new_page()
        page.route(
            lambda url: not url.startswith(live_server.url),
            lambda route: (troubles.append(route.request.url), route.abort()),
        )
        page.on("console", lambda said: said.type == "error" and troubles.append(said.text))
        policy = page.goto(f"{live_server.url}/api/v1/docs/").headers["content-security-policy"]
        page.get_by_role("button", name="Authorize").first.click()
        bearer = page.locator(".auth-container", has_text="Bearer")
        bearer.locator("input").fill(secret)
        bearer.get_by_role("button", name="Apply credentials").click()
        page.locator(".btn-done").first.click()
        page.get_by_placeholder("Filter by tag").fill("People")  # a long list is drawn only as it scrolls
        page.locator("#operations-People-get_me").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text("student@example.edu")
    assert troubles == []
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy
