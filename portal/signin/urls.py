"""Routes of the sign-in pages. allauth's pages for signing up, addresses and linking accounts are left out."""

from allauth.account import views
from django.urls import path, re_path

from portal.signin import oidc
from portal.signin.views import AskForLink, ChangePassword, SignIn

urlpatterns = [
    path("login/", SignIn.as_view(), name="account_login"),
    path("logout/", views.logout, name="account_logout"),
    path("oidc/", oidc.start, name="account_oidc"),
    path("oidc/callback/", oidc.finish, name="account_oidc_callback"),
    path("password/change/", ChangePassword.as_view(), name="account_change_password"),
    path("password/reset/", AskForLink.as_view(), name="account_reset_password"),
    path("password/reset/done/", views.password_reset_done, name="account_reset_password_done"),
    re_path(
        r"^password/reset/key/(?P<uidb36>[0-9a-z]{1,12})-(?P<key>[\w-]+)/$",
        views.password_reset_from_key,
        name="account_reset_password_from_key",
    ),
]
