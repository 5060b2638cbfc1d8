"""allauth's password pages, told what this site allows."""

from typing import Any

from allauth.account import views
from django.conf import settings
from django.contrib.auth.mixins import LoginRequiredMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portal.signin import passwords
from portal.signin.adapter import fix_end


class SignIn(views.LoginView):
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        provider = settings.TENURE_OIDC_NAME if settings.TENURE_OIDC_ISSUER else ""
        return super().get_context_data(provider_name=provider, mails_links=passwords.site_mails_links(), **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        fix_end(self.request)  # again: allauth's form has just replaced the end by an age
        return response


class AskForLink(views.PasswordResetView):
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(mails_links=passwords.site_mails_links(), **kwargs)


class ChangePassword(LoginRequiredMixin, views.PasswordChangeView):
    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        user = request.user
        if user.is_authenticated and not (user.has_usable_password() and passwords.may_use_password(user)):
            return render(request, "account/no_password.html")
        return super().dispatch(request, *args, **kwargs)  # type: ignore[return-value]

    def get_default_success_url(self) -> str:
        return settings.LOGIN_REDIRECT_URL
