"""Routes of the pages for nodes and leases."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
