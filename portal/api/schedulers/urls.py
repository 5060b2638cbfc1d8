"""Routes for queueing schedulers."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
