"""Routes for namespace profiles and adoption."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
