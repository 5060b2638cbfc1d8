"""The top of the URL tree."""

from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("portal.api.urls")),
    path("accounts/", include("portal.signin.urls")),
    path("", include("portal.web.urls")),
]
