"""When a deploy credential ends. tests/cluster shows what it opens."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tenants.lifecycle.people import offboard
from tenants.namespaces import kubeconfig
from tenants.namespaces.actions import delete_namespace
from tenants.org.access import SYSTEM
from tenants.org.actions import roles
from tenants.org.errors import BadInput, RuleBroken, Unavailable
from tenants.org.models import User
from tenants.sources.gitlab import deploy
from tenants.sources.models import DeployCredential
from tests.cast import acting
from tests.gitlab_server import DEVELOPER, MAINTAINER


@pytest.fixture
def project(bio, gitlab):
    project = gitlab.project("code", bio.top)
    project.maintainer = project.add(gitlab.user("ada"), MAINTAINER)
    bio.synced()
    return project


@pytest.fixture
def issue(bio, project):
    namespace = bio.link(project).namespace
    return lambda: deploy.issue(actor=acting(bio.person(project.maintainer)), namespace=namespace)[0]


@pytest.fixture
def credential(issue, monkeypatch):
    token = {"token": "sample", "expirationTimestamp": "2999-01-01T00:00:00Z"}
    monkeypatch.setattr(kubeconfig, "account_token", lambda *_: token)
    return issue()


@pytest.mark.parametrize("why", ["expired", "project gone", "issuer lowered", "issuer offboarded", "namespace closed"])
def test_it_ends_when_access_does(bio, gitlab, project, credential, campus, why):
    bio.assert_settled()
    deploy.end_lapsed(timezone.now())
    assert DeployCredential.objects.exists()

    {
        "expired": lambda: None,
        "project gone": project.mark_for_deletion,
        "issuer lowered": lambda: project.add(project.maintainer, DEVELOPER),
        "issuer offboarded": lambda: offboard(actor=SYSTEM, user=credential.issuer),
        "namespace closed": lambda: delete_namespace(actor=SYSTEM, namespace=credential.link.namespace),
    }[why]()
    bio.synced()
    deploy.end_lapsed(timezone.now() + timedelta(days=91 if why == "expired" else 0))

    assert not User.objects.filter(pk=credential.account_id).exists()


def test_its_account_has_one_role_and_can_be_given_no_other(credential, campus):
    role = credential.account.memberships.get()
    assert (role.role, role.namespace) == ("member", credential.link.namespace)
    with pytest.raises(BadInput, match="deploy credential"):
        roles.add_member(actor=SYSTEM, tenant=campus.vision, email=credential.account.email, role="member")
    with pytest.raises(RuleBroken, match="Revoke"):
        roles.change_membership(actor=SYSTEM, membership=role, role="viewer", ends_at=None)


def test_nothing_is_left_when_the_cluster_gives_no_token(issue):
    with pytest.raises(Unavailable):
        issue()
    assert not User.objects.filter(email__endswith=roles.MACHINE_DOMAIN).exists()
