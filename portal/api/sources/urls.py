"""Routes for GitLab, rosters and the organisation file."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
