import os
import subprocess
import sys
from datetime import timedelta

import pytest
import time_machine
from django.conf import settings as site
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from portal.local.processes import free_port
from tenants.lifecycle.people import offboard, reinstate
from tenants.org.access import SYSTEM
from tenants.org.actions.tree import set_personal_parent
from tenants.org.models import AuditEntry, Tenant, User
from tests.portal.signin.steps import PASSWORD, ask_for_link, give_password, try_password, use_link, who

STUDENT = "student@example.edu"


@pytest.fixture
def student(campus):
    give_password(campus.student)
    return campus.student


def test_a_password_signs_in_whatever_the_case_of_the_address(student):
    assert who(try_password("Student@Example.edu")) == STUDENT


def test_createsuperuser_makes_an_operator_who_can_sign_in_at_once(db, monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", PASSWORD)
    call_command("createsuperuser", email="First@example.edu", interactive=False, verbosity=0)

    assert User.objects.get(email=who(try_password("first@example.edu"))).is_operator


def test_a_local_sign_in_makes_the_personal_tenant(campus, student):
    set_personal_parent(actor=SYSTEM, parent=campus.chemistry)
    try_password(STUDENT)

    assert Tenant.objects.get(personal_for=student).parent == campus.chemistry


@pytest.mark.parametrize("email", [STUDENT, "viewer@example.edu", "nobody@example.edu"])
def test_a_wrong_password_an_invitation_and_no_account_read_the_same(student, email):
    client = try_password(email, "wrong")

    assert who(client) is None
    assert "That address and password do not match an account." in client.answer.text


@pytest.mark.parametrize("page", ["signup", "email", "password/set", "3rdparty", "oidc"])
def test_there_is_no_page_to_sign_up_or_change_an_address(student, page):
    assert try_password(STUDENT).post(f"/accounts/{page}/", {"email": "head@example.edu"}).status_code == 404


@pytest.mark.parametrize(
    ("wanted", "reached"), [("/tenants/", "/tenants/"), ("https://example.org/", "/"), ("//localhost:9/", "/")]
)
def test_sign_in_leads_on_only_within_the_site(student, client, wanted, reached):
    assert client.post("/accounts/login/", {"login": STUDENT, "password": PASSWORD, "next": wanted}).url == reached


def test_signing_out_takes_a_post(student):
    client = try_password(STUDENT)
    client.get("/accounts/logout/")
    assert who(client) == STUDENT
    client.post("/accounts/logout/")
    assert who(client) is None


def test_offboarding_ends_sessions_for_good_and_bars_every_way_in(student):
    client, forgotten = try_password(STUDENT), try_password(STUDENT)
    _, link = ask_for_link(STUDENT)
    offboard(actor=SYSTEM, user=student)

    assert [who(client), who(try_password(STUDENT)), who(use_link(link)), ask_for_link(STUDENT)[1]] == [None] * 4
    reinstate(actor=SYSTEM, user=student)
    assert who(forgotten) is None


def test_changing_a_password_takes_the_old_one_and_ends_other_sessions(student):
    here, there = try_password(STUDENT), try_password(STUDENT)
    new = {"password1": "another long phrase", "password2": "another long phrase"}

    here.post("/accounts/password/change/", {"oldpassword": "wrong", **new})
    assert who(there) == STUDENT
    assert here.post("/accounts/password/change/", {"oldpassword": PASSWORD, **new}).url == "/"
    assert (who(here), who(there)) == (STUDENT, None)
    assert AuditEntry.objects.filter(action="password.set", actor=STUDENT).count() == 1


class TestThrottling:
    def fail(self, times, email=STUDENT, **headers):
        for _ in range(times):
            try_password(email, "wrong", **headers)

    def test_a_client_is_stopped_for_five_minutes_and_locks_nobody_else_out(self, student):
        self.fail(20)

        assert "Too many failed attempts" in try_password(STUDENT).answer.text
        assert who(try_password(STUDENT, REMOTE_ADDR="192.0.2.7")) == STUDENT
        with time_machine.travel(timezone.now() + timedelta(minutes=6)):
            assert who(try_password(STUDENT)) == STUDENT

    def test_guesses_from_many_clients_are_stopped_too(self, student):
        for number in range(15):
            self.fail(1, REMOTE_ADDR=f"192.0.2.{number}")

        assert who(try_password(STUDENT)) is None

    def test_a_forwarded_address_is_ignored_without_a_proxy(self, student):
        self.fail(10)

        assert who(try_password(STUDENT, HTTP_X_FORWARDED_FOR="192.0.2.7")) is None

    def test_behind_a_proxy_clients_are_told_apart_by_what_the_proxy_saw(self, student, settings):
        settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1
        self.fail(10, HTTP_X_FORWARDED_FOR="192.0.2.1")

        assert who(try_password(STUDENT, HTTP_X_FORWARDED_FOR="192.0.2.9, 192.0.2.1")) is None
        assert who(try_password(STUDENT, HTTP_X_FORWARDED_FOR="192.0.2.2")) == STUDENT

    @pytest.mark.django_db(transaction=True)
    def test_counts_hold_in_another_process_where_redis_is_down_and_the_operator_gets_in(self, campus, student):
        give_password(campus.operator)
        self.fail(10)
        script = f"""
import django
from django.conf import settings
settings.DATABASES["default"]["NAME"] = {connection.settings_dict["NAME"]!r}
settings.PASSWORD_HASHERS = {site.PASSWORD_HASHERS!r}
django.setup()
from tests.portal.signin.steps import try_password, who
for address in ("127.0.0.1", "192.0.2.7"):
    print(who(try_password("operator@example.edu", REMOTE_ADDR=address, HTTP_HOST="localhost")))
"""
        env = {"DJANGO_SETTINGS_MODULE": "portal.settings", "REDIS_URL": f"redis://127.0.0.1:{free_port()}/0"}
        other = subprocess.run(
            [sys.executable, "-c", script], env=os.environ | env, cwd=site.BASE_DIR, capture_output=True, text=True
        )

        assert other.stdout.split() == ["None", "operator@example.edu"], other.stderr
