from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from portal.local.processes import free_port
from tests.portal.signin.steps import ask_for_link, give_password, try_password, use_link, who

STUDENT, HEAD = "student@example.edu", "head@example.edu"
pytestmark = pytest.mark.usefixtures("campus")


def test_an_invited_person_sets_a_password_through_a_link_that_works_once():
    _, link = ask_for_link(STUDENT)

    assert who(use_link(link)) == STUDENT
    assert "has been used" in use_link(link, "some other long phrase").answer.text
    assert who(try_password(STUDENT)) == STUDENT


def test_a_link_expires():
    _, link = ask_for_link(STUDENT)

    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        assert who(use_link(link)) is None


def test_a_link_opens_no_other_account():
    (mine, key), (theirs, _) = (ask_for_link(email)[1].rsplit("/key/")[1].split("-", 1) for email in (STUDENT, HEAD))

    assert who(use_link(f"/accounts/password/reset/key/{theirs}-{key}")) is None
    assert who(use_link(f"/accounts/password/reset/key/{mine}-{key}")) == STUDENT


def test_a_short_password_is_refused():
    assert "too short" in use_link(ask_for_link(STUDENT)[1], "short").answer.text


def test_the_link_is_built_from_the_site_address_not_the_host_header(settings):
    settings.TENURE_URL = "https://tenure.example.edu"

    assert ask_for_link(STUDENT, HTTP_HOST="localhost:9")[1].startswith("https://tenure.example.edu/accounts/")


def test_an_unknown_address_gets_the_same_page_and_no_mail():
    (known, _), (unknown, link) = ask_for_link(STUDENT), ask_for_link("nobody@example.edu")

    assert (unknown.redirect_chain, link) == (known.redirect_chain, None)


def test_a_mail_server_that_is_down_shows_only_in_the_log(settings, caplog):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()

    assert "Check your e-mail" in ask_for_link(STUDENT)[0].text
    assert "was not sent" in caplog.text


def test_an_address_cannot_be_flooded():
    assert [ask_for_link(STUDENT)[0].status_code for _ in range(4)] == [200, 200, 200, 429]


class TestWithAProvider:
    def test_nobody_is_mailed_a_link_by_default(self, provider):
        assert ask_for_link(STUDENT)[1] is None

    def test_guests_can_be_let_in_but_not_someone_whom_the_provider_knows(self, provider, settings):
        settings.TENURE_GUEST_PASSWORDS = True
        _, earlier = ask_for_link(STUDENT)
        provider.sign_in("s1", STUDENT)

        assert (ask_for_link(STUDENT)[1], who(use_link(earlier))) == (None, None)
        assert who(use_link(ask_for_link(HEAD)[1])) == HEAD

    def test_a_link_from_before_there_was_a_provider_is_void(self, request):
        _, link = ask_for_link(STUDENT)
        request.getfixturevalue("provider")

        assert who(use_link(link)) is None

    def test_once_linked_only_an_operator_keeps_a_password(self, campus, provider):
        for person in (campus.student, campus.operator):
            give_password(person)
            assert who(try_password(person.email)) == person.email
            provider.sign_in(person.key, person.email)

        assert who(try_password(STUDENT)) is None
        assert who(try_password(campus.operator.email)) == campus.operator.email

    def test_a_linked_person_cannot_give_themselves_a_password(self, provider):
        page = provider.sign_in("s1", STUDENT).get("/accounts/password/change/")

        assert "no password to change" in page.text
