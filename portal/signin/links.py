"""The mailed link through which someone sets a password, which also proves that the address is theirs."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from allauth.account.forms import ResetPasswordForm, UserTokenForm
from allauth.account.utils import user_pk_to_url_str
from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.mail import EmailMessage
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse

from portal.signin.passwords import may_be_mailed_link
from tenants.org.models import User

log = logging.getLogger(__name__)
# Sent aside from the request: a slow or failing mail server would otherwise show which addresses have an account.
outbox = ThreadPoolExecutor(1, thread_name_prefix="password-links")


class _Tokens(PasswordResetTokenGenerator):
    def check_token(self, user: Any, token: str | None) -> bool:
        return super().check_token(user, token) and may_be_mailed_link(user)


class LinkForm(UserTokenForm):
    token_generator = _Tokens()


class AskForLinkForm(ResetPasswordForm):
    def save(self, request: HttpRequest, **kwargs: Any) -> str:
        for user in filter(may_be_mailed_link, self.users):
            outbox.submit(_send, _message(user))
        return self.cleaned_data["email"]


def _message(user: User) -> EmailMessage:
    parts = user_pk_to_url_str(user), LinkForm.token_generator.make_token(user)
    link = settings.TENURE_URL + reverse("account_reset_password_from_key", args=parts)
    body = render_to_string("account/email/password_link.txt", {"link": link})
    return EmailMessage("[Tenure] Set your password", body, to=[user.email])


def _send(message: EmailMessage) -> None:
    try:
        message.send()
    except OSError as error:
        log.warning("The password link for %s was not sent: %s", message.to[0], error)
