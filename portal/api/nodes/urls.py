"""Routes for nodes and leases."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
