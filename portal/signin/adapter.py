"""Where allauth hands over to Tenure, whichever way someone signs in."""

from datetime import timedelta
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme

from tenants.lifecycle.people import signed_in
from tenants.org.actions import profiles
from tenants.org.errors import TenureError
from tenants.org.models import User


def turn_away(request: HttpRequest, error: TenureError) -> HttpResponse:
    messages.error(request, error.message)
    return redirect(settings.LOGIN_URL)


def fix_end(request: HttpRequest) -> None:
    """Django counts a session's age from its last change, so one that is kept busy would never end."""
    request.session.set_expiry(timezone.now() + timedelta(seconds=settings.SESSION_COOKIE_AGE))


class AccountAdapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "email_password_mismatch": "That address and password do not match an account.",
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_safe_url(self, url: str) -> bool:
        # allauth would accept any port of any allowed host, and localhost is one.
        return url_has_allowed_host_and_scheme(url, allowed_hosts=None)

    def pre_login(self, request: HttpRequest, user: User, **kwargs: Any) -> HttpResponse | None:
        """Roles follow the groups before there is a session to use them in."""
        through_provider = (kwargs["signal_kwargs"] or {}).get("sociallogin")
        try:
            signed_in(user, through_provider.state["groups"] if through_provider else None)
        except TenureError as error:
            return turn_away(request, error)
        return None

    def login(self, request: HttpRequest, user: User) -> None:
        super().login(request, user)
        fix_end(request)

    def set_password(self, user: User, password: str) -> None:
        profiles.set_password(user, password)
