"""Limits on the size and rate of requests, and what is set behind a proxy."""

import socket

import pytest
from django.test import Client

from portal.local.processes import LOOPBACK
from tenants.org.actions.tokens import create_token
from tenants.quota.ledger.connection import redis
from tests.cast import acting
from tests.portal.web.scene import signed_in


def with_token(user):
    return Client(headers={"Authorization": f"Bearer {create_token(actor=acting(user), name='robot')[1]}"})


def statuses(client, path, times, **more):
    return [client.get(path, **more).status_code for _ in range(times)]


def test_a_token_past_its_rate_is_refused_at_no_query_and_others_go_on(campus, settings, django_assert_num_queries):
    settings.TENURE_RATE_PER_CALLER = 3
    busy, other = with_token(campus.student), with_token(campus.viewer)
    assert statuses(busy, "/api/v1/tenants/", 3) == [200] * 3
    with django_assert_num_queries(0):
        refusal = busy.get("/api/v1/tenants/")
    assert refusal.status_code == 429
    assert "one token is 3 requests a minute" in refusal.json()["errors"][0]["detail"]
    assert 0 < int(refusal["Retry-After"]) <= 60
    assert other.get("/api/v1/tenants/").status_code == 200


def test_a_count_ends_by_itself_and_names_no_credential(campus):
    with_token(campus.student).get("/api/v1/tenants/")
    keys = redis().keys("tenure:rate:*")
    assert len(keys) == 2
    assert all(0 < redis().ttl(key) <= 60 and b"tenure_" not in key for key in keys)


def test_a_session_past_its_rate_gets_a_page(campus, settings, django_assert_num_queries):
    settings.TENURE_RATE_PER_CALLER = 1
    client = signed_in(campus.student)
    assert client.get("/").status_code == 200
    with django_assert_num_queries(0):
        refusal = client.get("/")
    assert (refusal.status_code, "Too many requests" in refusal.text) == (429, True)


def test_visitors_past_their_rate_do_not_shut_out_someone_signed_in_at_their_address(campus, settings):
    settings.TENURE_RATE_ANONYMOUS = 2
    assert statuses(Client(), "/accounts/login/", 3) == [200, 200, 429]
    assert signed_in(campus.student).get("/").status_code == 200


def test_many_tokens_share_their_address_limit(campus, settings):
    settings.TENURE_RATE_PER_ADDRESS = 2
    assert [with_token(campus.student).get("/api/v1/tenants/").status_code for _ in range(3)] == [200, 200, 429]


@pytest.mark.parametrize(("proxies", "expected"), [(0, [200, 429, 429]), (1, [200, 200, 429])])
def test_a_forwarded_address_counts_only_as_far_as_there_are_proxies(db, settings, proxies, expected):
    settings.TENURE_RATE_ANONYMOUS, settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1, proxies
    chains = ["192.0.2.1", "192.0.2.2", "192.0.2.9, 192.0.2.1"]
    assert [Client().get("/accounts/login/", HTTP_X_FORWARDED_FOR=each).status_code for each in chains] == expected


def test_zero_lifts_a_limit(db, settings):
    settings.TENURE_RATE_ANONYMOUS = settings.TENURE_RATE_PER_ADDRESS = 0
    assert statuses(Client(), "/accounts/login/", 2) == [200, 200]


def test_a_redis_that_hangs_limits_nobody_and_is_tried_once(db, settings):
    with socket.create_server((LOOPBACK, 0)) as silent:
        settings.TENURE_RATE_ANONYMOUS, settings.REDIS_URL = 1, f"redis://{LOOPBACK}:{silent.getsockname()[1]}"
        assert statuses(Client(), "/api/v1/tenants/", 5) == [401] * 5
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


@pytest.mark.parametrize("path", ["/accounts/login/", "/api/v1/tenants/"])
def test_a_request_past_the_largest_is_refused_unread(client, settings, path):
    refusal = client.post(path, {"name": "x"}, CONTENT_LENGTH=str(settings.TENURE_LARGEST_REQUEST + 1))
    assert (refusal.status_code, "33 MiB at most" in refusal.text) == (413, True)
