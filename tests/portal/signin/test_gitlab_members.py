"""Someone who signs in through GitLab is the member that a sync knows by id."""

import pytest
from django.core.management import call_command

from tenants.lifecycle.people import offboard
from tenants.org.access import SYSTEM
from tenants.org.actions.tree import set_personal_parent
from tenants.org.models import User
from tenants.sources.gitlab import runs
from tenants.sources.gitlab.client import GitLab
from tenants.sources.models import Connection
from tests.gitlab_server import GitLabServer
from tests.portal.signin.steps import who
from tests.tenants.sources.following import Following

NEW = "new@example.edu"


@pytest.fixture
def bio(campus, provider, monkeypatch):
    """One GitLab, played by two servers: the provider has its address, and the stand-in its API."""
    with GitLabServer() as server:
        following = Following(campus, server)
        Connection.objects.update(url=provider.issuer)
        monkeypatch.setattr(runs, "GitLab", lambda _, token, **more: GitLab(server.url, token, **more))
        yield following


def admins(campus):
    return list(campus.chemistry.memberships.values_list("user__email", flat=True))


@pytest.mark.parametrize("synced_first", [True, False])
@pytest.mark.parametrize("email", [NEW, "student@example.edu"])
def test_they_are_one_person_whichever_comes_first(bio, campus, provider, email, synced_first):
    set_personal_parent(actor=SYSTEM, parent=campus.history)
    project = bio.server.project("toy", bio.owner)
    if synced_first:
        bio.synced()

    assert who(provider.sign_in(str(bio.owner.id), email)) == email

    if not synced_first:
        bio.synced()
    assert (admins(campus), bio.link(project).namespace.tenant.personal_for.email) == ([email], email)
    assert (campus.history.children.count(), User.objects.filter(email__endswith=".invalid").count()) == (1, 0)
    bio.assert_settled()


def test_a_member_needs_no_invitation_and_an_unverified_address_takes_nobodys_place(bio, campus, provider, settings):
    settings.TENURE_OIDC_ALLOWED_DOMAINS = ["example.org"]
    bio.synced()
    assert who(provider.sign_in("999", NEW)) is None

    client = provider.sign_in(str(bio.owner.id), "head@example.edu", email_verified=False)

    assert [who(client)] == admins(campus) != ["head@example.edu"]


def test_offboarding_a_member_who_never_signed_in_keeps_them_out(bio, provider):
    bio.synced()
    offboard(actor=SYSTEM, user=bio.person(bio.owner))
    assert who(provider.sign_in(str(bio.owner.id), NEW)) is None
    assert who(provider.sign_in(str(bio.owner.id), "student@example.edu")) is None


def test_unlinking_gives_the_members_roles_back_to_a_stand_in(bio, campus, provider):
    provider.sign_in(str(bio.owner.id), NEW)
    bio.synced()
    call_command("unlink", email=NEW)
    bio.synced()
    assert [email.endswith(".gitlab.invalid") for email in admins(campus)] == [True]
