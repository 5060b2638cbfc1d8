"""Routes for grants and rates."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
