"""Which person a GitLab user is.

Member rows carry no address, so a new member is a stand-in: a person whose address ends in `.invalid`. They take their
real one, or merge with whoever has it, once GitLab vouches for it at sign-in or in its API.
"""

import contextlib
import re
from dataclasses import dataclass

from django.conf import settings
from django.db.models import ProtectedError
from django.utils import timezone

from tenants.clusters.actions import note_departure
from tenants.org import audit
from tenants.org.access import SYSTEM
from tenants.org.actions import profiles
from tenants.org.actions.roles import person_for
from tenants.org.errors import BadInput
from tenants.org.models import Tenant, User
from tenants.org.names import clean_email, free_label
from tenants.org.pushes import needs_push
from tenants.sources.models import Account

STAND_IN = ".gitlab.invalid"
_USER_ID = re.compile("[1-9][0-9]{0,17}")


@dataclass
class Profile:
    username: str
    name: str
    asked: bool = False  # the rest is known only if GitLab was asked about this user
    is_bot: bool = False
    email: str = ""


def signs_people_in(url: str) -> bool:
    return settings.TENURE_OIDC_ISSUER.rstrip("/") == url


def is_stand_in(user: User) -> bool:
    return user.email.endswith(STAND_IN)


def person_of(issuer: str, subject: str) -> User | None:
    """The person that a sync has made of this subject, if the issuer is a GitLab."""
    if not _USER_ID.fullmatch(subject):
        return None
    account = Account.objects.filter(url=issuer.rstrip("/"), gitlab_id=int(subject)).first()
    return account.user if account else None


def recognise(issuer: str, subject: str, user: User) -> None:
    """Record that the subject is this person, for syncs past and to come. The caller holds the lock."""
    if _USER_ID.fullmatch(subject):
        account, _ = Account.objects.get_or_create(url=issuer.rstrip("/"), gitlab_id=int(subject))
        _assign(account, user)


def forget(issuer: str, subject: str) -> None:
    """The next sync takes the subject's roles from the person that they were."""
    if _USER_ID.fullmatch(subject):
        Account.objects.filter(url=issuer.rstrip("/"), gitlab_id=int(subject)).delete()


def follow(url: str, gitlab_id: int, profile: Profile, account: Account | None) -> User | None:
    """The member's person, made now if they are new. None for a bot. The caller holds the lock."""
    if account is None:
        account, new = Account.objects.get_or_create(url=url, gitlab_id=gitlab_id)
        if new and not profile.is_bot:
            handle = free_label(profile.username, lambda _: False, "user")
            _assign(account, person_for(f"{handle}@u{account.pk}{STAND_IN}"))
    if profile.asked:
        Account.objects.filter(pk=account.pk).update(asked_at=timezone.now())
    user = account.user
    if user is None or not is_stand_in(user) or not user.is_active or user.last_login:
        return user
    if profile.is_bot:  # GitLab could not be asked when it was first met
        Account.objects.filter(pk=account.pk).update(user=None)
        return None
    email = None
    with contextlib.suppress(BadInput):
        email = clean_email(profile.email) if profile.email.isascii() else None
    if known := User.objects.filter(email=email).first() if email else None:
        _assign(account, known)
        return known
    profiles.follow_provider(user, name=profile.name, verified_email=email)
    return user


def _assign(account: Account, user: User) -> None:
    before = account.user
    if before != user:
        account.user = user
        account.save(update_fields=["user"])
        if before and is_stand_in(before):
            _merge(before, user)


def _merge(stand_in: User, user: User) -> None:
    audit.record(SYSTEM, "person.merged", None, user.email, old=stand_in.email)
    for tenant in Tenant.objects.filter(memberships__user=stand_in).distinct():
        needs_push(tenant)
    if user.is_active:
        stand_in.memberships.update(user=user)
    # If both have a personal tenant, the next sync moves the projects to the one that stays personal.
    if not Tenant.objects.filter(personal_for=user).exists():
        Tenant.objects.filter(personal_for=stand_in).update(personal_for=user)
    note_departure()
    try:
        stand_in.delete()
    except ProtectedError:  # it acted, with a token that an operator made for it, and the record names it
        stand_in.memberships.all().delete()
        User.objects.filter(pk=stand_in.pk).update(is_active=False)
