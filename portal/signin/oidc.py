"""The trip to the OIDC provider and back."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account.utils import get_next_redirect_url
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.base import AuthError, AuthProcess
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.cache import never_cache
from requests import RequestException

from portal.signin import claims, identities
from portal.signin.adapter import turn_away
from tenants.org.errors import Forbidden, TenureError, Unavailable

log = logging.getLogger(__name__)


class _Client(OpenIDConnectOAuth2Adapter):
    def get_provider(self) -> "_Provider":
        return _Provider(self.request)

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return settings.TENURE_URL + reverse("account_oidc_callback")


class _Provider(OpenIDConnectProvider):
    oauth2_adapter_class = _Client

    def __init__(self, request: HttpRequest) -> None:
        issuer = settings.TENURE_OIDC_ISSUER
        app = SocialApp(
            provider=self.id,
            provider_id=identities.PROVIDER,
            client_id=settings.TENURE_OIDC_CLIENT_ID,
            secret=settings.TENURE_OIDC_CLIENT_SECRET,
            settings={
                "server_url": issuer.rstrip("/"),
                "scope": list(dict.fromkeys(["openid", *settings.TENURE_OIDC_SCOPES])),
                "oauth_pkce_enabled": True,
                # Tokens are held to the configured issuer, not to whichever one the provider says it is.
                "openid_configuration_overrides": {"issuer": issuer},
            },
        )
        super().__init__(request, app)

    def sociallogin_from_response(self, request: HttpRequest, response: dict[str, Any]) -> SocialLogin:
        said = claims.read(response.get("id_token", {}), response["userinfo"])
        login = SocialLogin(provider=self, account=identities.recognise(said))
        login.state["groups"] = said.groups
        return login


class SocialAdapter(DefaultSocialAccountAdapter):
    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: str = "", exception: Exception | None = None, **_: Any
    ) -> None:
        if error == AuthError.CANCELLED:
            raise Forbidden("Signing in was cancelled, or the provider refused it.")
        cause = (exception and (exception.__cause__ or exception)) or request.GET.get("error", "unknown state")
        log.warning("Signing in through %s failed: %.300r", settings.TENURE_OIDC_ISSUER, cause)
        raise Unavailable("Signing in did not finish. Try again; if it keeps failing, tell an operator.")


def _step(view: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Whatever goes wrong ends on the sign-in page, with the reason."""

    @login_not_required
    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponse:
        if not settings.TENURE_OIDC_ISSUER:
            raise Http404
        try:
            return view(request)
        except RequestException as error:
            log.warning("%s is not answering: %s", settings.TENURE_OIDC_ISSUER, error)
            return turn_away(request, Unavailable("The sign-in provider is not answering. Try again shortly."))
        except TenureError as error:
            return turn_away(request, error)

    return guarded


@_step
def start(request: HttpRequest) -> HttpResponse:
    # Not allauth's own view, which takes the scope and the kind of trip from the query string.
    return _Provider(request).redirect(request, AuthProcess.LOGIN, get_next_redirect_url(request))


@_step
def finish(request: HttpRequest) -> HttpResponse:
    return OAuth2CallbackView.adapter_view(_Client(request, identities.PROVIDER))(request)
