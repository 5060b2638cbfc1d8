import json
import logging
import secrets
import sys

import pytest
from cryptography.fernet import Fernet

from portal.operations.logs import Lines

HEX, WORD = secrets.token_hex(24), secrets.token_urlsafe(32)


def line(message, *arguments, **more):
    record = {"name": "tenants.sync", "levelname": "WARNING", "msg": message, "args": arguments}
    return Lines().format(logging.makeLogRecord(record | more))


def test_a_record_is_one_line_of_json_whatever_its_text():
    text = line("Observing %s", 'a\n"b" \udc80', fields={"status": 200})
    assert "\n" not in text
    found = json.loads(text)
    assert found.pop("time").endswith("+00:00")
    assert found == {"level": "warning", "logger": "tenants.sync", "message": 'Observing a\n"b" ?', "status": 200}


@pytest.mark.parametrize("form", ["json", "text"])
@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ('Post "https://127.0.0.1:8443/enforce/main/{}?timeout=10s": refused', HEX),
        ("Internal Server Error: /accounts/password/reset/key/{}/", "1a-cx9k2p-0123456789abcdef0123456789abcdef"),
        ("unknown token {} given", f"tenure_{WORD}"),
        ("sent {} to it", "eyJhbGciOiJub25lIn0.eyJzdWIiOiJzYW1wbGUifQ.c2FtcGxl"),
        ("GitLab refused {}", f"glpat-{WORD}"),
        ("Failing row contains ({})", Fernet(Fernet.generate_key()).encrypt(b"sample").decode()),
        ("Authorization: Bearer {}", WORD),
        ("Cannot connect to redis://:{}@127.0.0.1:6379/0", "p@ss"),
        ("Cannot connect to postgresql://tenure:{}@127.0.0.1/tenure", WORD),
        ("GET /accounts/oidc/callback/?code={}&next=/", WORD),
    ],
    ids=lambda value: value[:6] if "{}" in value else "",
)
def test_secrets_are_struck_from_messages_and_tracebacks(monkeypatch, form, around, secret):
    monkeypatch.setenv("TENURE_LOG_FORMAT", form)
    try:
        raise ValueError(around.format(secret))
    except ValueError as error:
        text = line("%s", error, exc_info=sys.exc_info())
    struck = around.format("SECRET")
    assert secret not in text
    assert text.count(struck if form == "text" else json.dumps(struck)[1:-1]) == 2


def test_what_is_no_secret_stays():
    text = f"tenure_cluster_lag_seconds of https://k8s.example.edu:6443/api for a@example.edu, sha256:{'ab' * 32}"
    assert json.loads(line(text))["message"] == text


def test_requests_are_logged_on_request_without_a_query_or_a_password_link(client, db, settings, caplog):
    client.get("/accounts/login/")
    settings.TENURE_LOG_REQUESTS = True
    client.get(f"/accounts/password/reset/key/1-{HEX[:30]}/?q=private")
    [found] = [json.loads(Lines().format(record)) for record in caplog.records]
    assert (found["message"], found["status"]) == ("GET /accounts/password/reset/key/SECRET/", 200)
