import base64
import hashlib
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
import time_machine
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from portal.local.processes import free_port
from portal.signin import claims
from tenants.lifecycle.people import offboard
from tenants.org.access import SYSTEM
from tenants.org.actions.roles import map_group
from tenants.org.actions.tree import set_personal_parent
from tenants.org.errors import Forbidden
from tenants.org.models import Membership, Tenant, User
from tests.portal.signin.steps import give_password, shown, try_password, who

STUDENT, NEW = "student@example.edu", "new@example.edu"
pytestmark = pytest.mark.usefixtures("campus")


def roles(email):
    return set(Membership.objects.filter(user__email=email).values_list("tenant__name", "role"))


def test_an_invited_person_gets_their_roles_and_the_name_from_the_provider(provider):
    client = provider.sign_in("s1", "Student@Example.edu", name="Sam Sample")

    assert (who(client), roles(STUDENT)) == (STUDENT, {("Vision Lab", "member")})
    assert User.objects.get(email=STUDENT).name == "Sam Sample"


@pytest.mark.parametrize("way", ["provider", "password"])
def test_a_sign_in_ends_on_time_however_the_session_is_used(provider, campus, way):
    give_password(campus.student)
    client, start = provider.sign_in("s1", STUDENT) if way == "provider" else try_password(STUDENT), timezone.now()

    with time_machine.travel(start + timedelta(hours=11)):
        client.get("/accounts/oidc/")  # which writes to the session, and need never be finished
        assert who(client) == STUDENT
    with time_machine.travel(start + timedelta(hours=12, minutes=1)):
        assert who(client) is None


def test_the_code_is_exchanged_with_pkce_and_comes_back_to_the_site_address(provider, client, settings, monkeypatch):
    # The mock provider does not check PKCE, so the test compares what it was sent.
    sent, send = [], requests.Session.send
    monkeypatch.setattr(requests.Session, "send", lambda s, r, **more: sent.append(r) or send(s, r, **more))
    settings.TENURE_URL = "https://tenure.example.edu"
    provider.knows("s1", email=STUDENT, email_verified=True)

    assert client.get(provider.answer(client, {"sub": "s1"}, "/accounts/oidc/?next=/tenants/")).url == "/tenants/"

    asked = next(parse_qs(urlsplit(r.url).query) for r in sent if "/authorize" in r.url)
    verifier = next(parse_qs(r.body) for r in sent if r.url.endswith("/token"))["code_verifier"][0]
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    assert (asked["code_challenge"], asked["code_challenge_method"]) == ([challenge], ["S256"])
    assert asked["redirect_uri"] == ["https://tenure.example.edu/accounts/oidc/callback/"]


@pytest.mark.parametrize("verified", [False, None, "false"])
@pytest.mark.parametrize("email", [STUDENT, NEW])
def test_an_unverified_address_neither_attaches_nor_squats(provider, email, verified):
    people = User.objects.count()
    client = provider.sign_in("first", email, verified)

    assert (who(client), User.objects.count()) == (None, people)
    assert "no verified e-mail address" in shown(client)
    assert who(provider.sign_in("owner", email)) == email


def test_an_address_that_only_folds_to_another_is_not_that_address(campus, provider):
    campus.person("kim", "admin", campus.root)

    assert who(provider.sign_in("s1", "\N{KELVIN SIGN}im@example.edu")) is None


def test_a_domain_can_be_vouched_for_where_the_provider_is_silent(provider, settings):
    settings.TENURE_OIDC_VERIFIED_DOMAINS = ["example.edu"]

    assert who(provider.sign_in("s1", STUDENT, False)) is None
    assert who(provider.sign_in("s1", "someone@example.org", None)) is None
    assert who(provider.sign_in("s1", STUDENT, None)) == STUDENT


def test_newcomers_can_be_held_to_domains_and_invited_people_are_not(provider, settings):
    settings.TENURE_OIDC_ALLOWED_DOMAINS = ["example.org"]

    assert "needs an invitation" in shown(provider.sign_in("s1", NEW))
    assert who(provider.sign_in("s2", "new@example.org")) == "new@example.org"
    assert who(provider.sign_in("s3", STUDENT)) == STUDENT


def test_a_second_subject_does_not_take_over_until_an_operator_unlinks(provider):
    provider.sign_in("first", STUDENT)
    assert "linked to another account" in shown(provider.sign_in("second", STUDENT))

    call_command("unlink", "--email", STUDENT)
    assert who(provider.sign_in("second", STUDENT)) == STUDENT
    assert who(provider.sign_in("first", STUDENT)) is None
    with pytest.raises(CommandError, match="no link"):
        call_command("unlink", "--email", NEW)


def test_another_issuer_inherits_no_subjects(provider, providers, settings):
    provider.sign_in("s1", STUDENT)
    settings.TENURE_OIDC_ISSUER = providers[1].issuer

    assert who(providers[1].sign_in("s1", NEW)) == NEW
    assert roles(NEW) == set()
    assert who(providers[1].sign_in("s2", STUDENT)) is None
    call_command("unlink", "--issuer", provider.issuer)
    assert who(providers[1].sign_in("s2", STUDENT)) == STUDENT


def test_a_token_from_another_issuer_than_the_configured_one_is_refused(provider, settings, caplog):
    settings.TENURE_OIDC_ISSUER += "/"

    assert who(provider.sign_in("s1", STUDENT)) is None
    assert "Invalid issuer" in caplog.text


def test_an_address_follows_the_provider_only_when_verified_and_free(provider):
    provider.sign_in("s1", STUDENT)

    assert who(provider.sign_in("s1", "head@example.edu")) == STUDENT
    assert who(provider.sign_in("s1", NEW, False)) == STUDENT
    assert who(provider.sign_in("s1", NEW)) == NEW
    assert roles(NEW) == {("Vision Lab", "member")}


def test_groups_give_roles_and_a_missing_claim_takes_them_away(campus, provider):
    map_group(actor=SYSTEM, group="chemists", tenant=campus.chemistry, role="member")

    provider.sign_in("s1", STUDENT, groups=["chemists", "choir"])
    assert roles(STUDENT) == {("Vision Lab", "member"), ("Chemistry", "member")}
    provider.sign_in("s1", STUDENT)
    assert roles(STUDENT) == {("Vision Lab", "member")}


def test_a_newcomer_gets_a_personal_tenant(campus, provider):
    set_personal_parent(actor=SYSTEM, parent=campus.chemistry)
    provider.sign_in("s1", NEW)

    assert Tenant.objects.get(personal_for__email=NEW).parent == campus.chemistry


@pytest.mark.parametrize("linked", [True, False])
def test_an_offboarded_person_is_signed_out_and_their_groups_give_nothing(campus, provider, linked):
    map_group(actor=SYSTEM, group="chemists", tenant=campus.chemistry, role="member")
    earlier = provider.sign_in("s1", STUDENT) if linked else Client()
    offboard(actor=SYSTEM, user=campus.student)
    again = provider.sign_in("s1", STUDENT, groups=["chemists"])

    assert (who(earlier), who(again), roles(STUDENT)) == (None, None, set())
    assert "was offboarded" in shown(again)


def test_an_answer_works_only_in_the_browser_that_asked(provider, client):
    provider.knows("s1", email=STUDENT, email_verified=True)
    other = Client()
    other.get(provider.answer(client, {"sub": "s1"}))

    assert who(other) is None
    assert "did not finish" in shown(other)


def test_a_refusal_at_the_provider_ends_on_the_sign_in_page(provider, client):
    assert client.get(provider.answer(client, {"action": "deny"})).url == "/accounts/login/"
    assert who(client) is None


def test_a_provider_that_is_down_is_named_and_the_password_form_stays(provider, client, settings):
    settings.TENURE_OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    page = client.get("/accounts/oidc/", follow=True).text

    assert "provider is not answering" in page
    assert 'type="password"' in page


class TestClaims:
    TOKEN = {"iss": "https://id.example.edu", "sub": "s1"}

    @pytest.mark.parametrize(
        ("claim", "said", "groups"),
        [
            ("groups", {"groups": "one"}, ["one"]),
            ("groups", {"groups": ["one", 2, {}, "a\0b"]}, ["one"]),
            ("realm_access.roles", {"realm_access": {"roles": ["one"]}}, ["one"]),
            ("realm_access.roles", {"realm_access": "one"}, []),
            ("https://example.edu/groups", {"https://example.edu/groups": ["one"]}, ["one"]),
        ],
    )
    def test_groups_are_read_from_the_token_in_the_usual_shapes(self, settings, claim, said, groups):
        settings.TENURE_OIDC_GROUPS_CLAIM = claim

        assert claims.read(self.TOKEN | said, {"sub": "s1"}).groups == groups

    def test_a_verdict_on_one_address_does_not_verify_another(self):
        token = self.TOKEN | {"email": NEW, "email_verified": True}

        assert claims.read(token, {"sub": "s1", "email": STUDENT}).verified_email is None

    def test_user_info_about_someone_else_is_refused(self):
        with pytest.raises(Forbidden):
            claims.read(self.TOKEN, {"sub": "s2"})
