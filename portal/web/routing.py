"""A route states the methods that it answers."""

from collections.abc import Callable

from django.http import HttpResponse
from django.urls import URLPattern, path
from django.views.decorators.http import require_http_methods

PAGE, BUTTON, FORM = ["GET", "HEAD"], ["POST"], ["GET", "HEAD", "POST"]


def route(methods: list[str], pattern: str, view: Callable[..., HttpResponse], name: str) -> URLPattern:
    return path(pattern, require_http_methods(methods)(view), name=name)
