"""Routes of the pages for grants, rates and statements."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
