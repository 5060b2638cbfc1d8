"""Which person a provider's subject is. An address decides that once; from then on only the subject does."""

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from portal.signin.claims import Claims
from tenants.lifecycle.people import check_may_sign_in
from tenants.org import audit
from tenants.org.access import SYSTEM
from tenants.org.actions import profiles
from tenants.org.actions.roles import person_for
from tenants.org.errors import Forbidden
from tenants.org.locks import lock_tree
from tenants.org.models import User
from tenants.sources.gitlab import accounts

PROVIDER = "oidc"


@transaction.atomic
def recognise(claims: Claims) -> SocialAccount:
    lock_tree()
    link = SocialAccount.objects.filter(provider=PROVIDER, uid=claims.uid).first() or _link(claims)
    check_may_sign_in(link.user)
    accounts.recognise(claims.issuer, claims.subject, link.user)
    profiles.follow_provider(link.user, name=claims.name, verified_email=claims.verified_email)
    return link


def _newcomer(claims: Claims) -> User:
    email = claims.verified_email
    if synced := accounts.person_of(claims.issuer, claims.subject):
        # Being a member in GitLab is their invitation. They may have been invited by address as well.
        check_may_sign_in(synced)
        return (accounts.is_stand_in(synced) and User.objects.filter(email=email or "").first()) or synced
    if email is None:
        raise Forbidden("The provider gave no verified e-mail address for you. Verify it there, or tell an operator.")
    domains = settings.TENURE_OIDC_ALLOWED_DOMAINS
    if domains and email.rpartition("@")[2] not in domains and not User.objects.filter(email=email).exists():
        raise Forbidden(f"{email} needs an invitation. Ask an admin of your group to add you.")
    return person_for(email)


def _link(claims: Claims) -> SocialAccount:
    user = _newcomer(claims)
    email = claims.verified_email or user.email
    if SocialAccount.objects.filter(user=user).exists():
        raise Forbidden(f"{email} is linked to another account at the provider. An operator can unlink it.")
    identity = {"issuer": claims.issuer, "subject": claims.subject}
    audit.record(SYSTEM, "person.linked", None, email, new=identity)
    return SocialAccount.objects.create(user=user, provider=PROVIDER, uid=claims.uid, extra_data=identity)


@transaction.atomic
def unlink(links: QuerySet[SocialAccount]) -> int:
    """The next subject to come with each person's address, verified, becomes that person."""
    lock_tree()
    found = list(links.select_related("user"))
    for link in found:
        audit.record(SYSTEM, "person.unlinked", None, link.user.email, old=link.extra_data)
        accounts.forget(link.extra_data["issuer"], link.extra_data["subject"])
        link.delete()
    return len(found)
