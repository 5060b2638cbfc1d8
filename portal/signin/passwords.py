"""Who may use a password. Where there is a provider, a password must not be a way round its decision."""

from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.http import HttpRequest

from tenants.org.models import User


def _answers_to_provider(user: User) -> bool:
    return bool(settings.TENURE_OIDC_ISSUER) and SocialAccount.objects.filter(user=user).exists()


def may_use_password(user: User) -> bool:
    """Operators keep theirs for when the provider is down."""
    return user.is_operator or not _answers_to_provider(user)


def site_mails_links() -> bool:
    # Tenure cannot tell an outside guest from someone who was invited and then disabled by the provider.
    return settings.TENURE_GUEST_PASSWORDS or not settings.TENURE_OIDC_ISSUER


def may_be_mailed_link(user: User) -> bool:
    return user.is_active and site_mails_links() and not _answers_to_provider(user)


class PasswordBackend(ModelBackend):
    def authenticate(self, request: HttpRequest | None, *args: Any, **credentials: Any) -> User | None:
        user = super().authenticate(request, *args, **credentials)
        return user if user and may_use_password(user) else None
