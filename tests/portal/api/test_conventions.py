"""What holds for every call: tokens, bodies, paging and errors."""

import base64
import io
from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from tenants.org.models import Tenant
from tests.portal.api.callers import Caller, calling, operations


@pytest.fixture
def api(campus):
    return calling(campus.operator)


@pytest.mark.parametrize("secret", [None, "tenure_unknown", "two words", "ünï"])
def test_a_call_without_a_valid_token_is_401(db, secret):
    response = Caller(secret).send("GET", "me/")
    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")


def test_an_expired_token_is_401(api):
    with time_machine.travel(timezone.now() + timedelta(days=91)):
        api.expect(401, "GET", "me/")


def test_a_dashboard_session_opens_nothing(campus):
    browser = Client()
    browser.force_login(campus.operator)
    assert browser.get("/api/v1/me/").status_code == 401


def test_answers_are_not_to_be_cached(api):
    assert api.send("POST", "tokens/", {"name": "new"})["Cache-Control"] == "no-store"


def test_unknown_fields_are_named(api, campus):
    errors = api.expect(400, "PATCH", f"tenants/{campus.vision.pk}/", {"nmae": "x", "slug": "y", "name": "z"})["errors"]
    assert [(error["attr"], error["code"]) for error in errors] == [("nmae", "unknown"), ("slug", "unknown")]


@pytest.mark.parametrize("query", ["dryrun=true", "dry_run", "dry_run=maybe", "dry_run=true&dry_run=false"])
def test_a_slip_in_dry_run_writes_nothing(api, campus, query):
    api.expect(400, "PATCH", f"tenants/{campus.vision.pk}/?{query}", {"name": "Renamed"})
    assert not Tenant.objects.filter(name="Renamed").exists()


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, "{"),
        (400, "[]"),
        (400, "null"),
        (400, '"text"'),
        (400, b"\xff\xfe\xfd"),
        (400, '{"name": "a", "name": "b"}'),
        (400, '{"name": "a\\u0000b"}'),
        (400, '{"name": "\\ud800"}'),
        (400, '{"\\ud800": 1}'),
        (400, '{"name": NaN}'),
        (400, '{"name": ""}'),
        (400, '{"parent": true}'),
        (400, '{"parent": 1.5}'),
        (400, '{"parent": 1e9999999999999999999999}'),
        (400, '{"parent": 1e999999999}'),
        (400, '{"parent": ' + "9" * 5000 + "}"),
        (404, '{"parent": ' + "9" * 100 + "}"),
        (404, '{"parent": -9223372036854775809}'),
        (400, '{"name": ' + "[" * 50 + "]" * 50 + "}"),
        (400, "[" * 200_000),
        (413, '{"name": "' + "a" * 2**20 + '"}'),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_body_is_refused(api, campus, status, body):
    api.refused(status, "PATCH", f"tenants/{campus.vision.pk}/", body)


def test_a_body_that_is_not_json_is_415(api):
    assert api.send("POST", "tokens/", "name=x", content_type="application/x-www-form-urlencoded").status_code == 415


def test_a_chunked_body_is_refused_rather_than_read_as_empty(api):
    assert api.send("POST", "notifications/read/", headers={"Transfer-Encoding": "chunked"}).status_code == 411


@pytest.mark.parametrize(("body", "status"), [(b'{"ids": []}', 411), (b"", 200)])
def test_over_http2_a_body_of_no_stated_length_is_refused_and_no_body_is_not(api, body, status):
    stream = {"SERVER_PROTOCOL": "HTTP/2", "wsgi.input": io.BytesIO(body)}
    assert api.send("POST", "notifications/read/", **stream).status_code == status


def test_an_id_of_any_size_in_any_path_is_404_or_400(api):
    for method, path, _ in operations():
        for number in (0, 2**63, "9" * 5000):
            if "{id}" in path:
                # 400 where a required body is missing too.
                assert api.send(method, path.format(id=number, cluster="main")).status_code in (400, 404), path


@pytest.mark.parametrize(
    "query",
    [
        "search=%00",
        "actor=%00",
        "%00=1",
        "search=" + "a" * 201,
        "since=0001-01-01T00:00:00%2B14:00",
        "since=9999-12-31T23:59:59Z",
        "since=yesterday",
        "under=x",
        "page_size=0",
        "cursor=nonsense",
        "cursor=" + base64.b64encode(b"p=x").decode(),
        "&".join(f"a{number}=1" for number in range(2000)),
    ],
    ids=lambda query: query[:40],
)
def test_a_bad_query_is_400(api, query):
    api.expect(400, "GET", f"audit/?{query}")


@pytest.mark.parametrize("position", [b"x", b"%00", b"9999-12-31 23:59:59-14:00", b"0001-01-01 00:00:00%2B14:00"])
def test_a_made_up_cursor_over_times_is_no_server_error(api, position):
    cursor = base64.b64encode(b"p=" + position).decode().replace("+", "%2B")
    assert api.send("GET", f"refusals/?cursor={cursor}").status_code in (200, 400)


@pytest.mark.parametrize("ends_at", ["9999-12-31T23:59:59-14:00", "9999-12-31T00:00:00Z", "0001-01-01T00:00:00Z", 5])
def test_an_extreme_date_is_400(api, campus, ends_at):
    body = {"tenant": campus.vision.pk, "email": "new@example.edu", "role": "member", "ends_at": ends_at}
    assert api.refused(400, "POST", "memberships/", body)["attr"] == "ends_at"


def test_a_wrong_path_or_method_is_answered_in_json(api):
    assert "slash" in api.refused(404, "POST", "tenants", {})["detail"]
    assert api.refused(405, "PUT", "tenants/", {})["code"] == "method_not_allowed"


def test_pages_hold_every_row_once_though_an_earlier_row_goes(api, campus):
    everything = api.each("id", "tenants/")
    first = api.get("tenants/?page_size=6")
    api.delete(f"tenants/{campus.chemistry.pk}/")
    second = api.get(first["next"])
    assert [row["id"] for row in first["results"] + second["results"]] == everything
    assert second["next"] is None


def test_a_page_is_bounded(api, campus):
    campus.operator.notifications.bulk_create(
        campus.operator.notifications.model(user=campus.operator, event=number) for number in range(501)
    )
    assert len(api.each("id", "notifications/")) == 100
    assert len(api.each("id", f"notifications/?page_size={10**30}")) == 500


def test_search_takes_words_in_any_order_and_wildcards_as_text(api):
    assert api.each("name", "tenants/?search=lab+VISION") == ["Vision Lab"]
    assert api.each("name", "tenants/?search=%25") == []
