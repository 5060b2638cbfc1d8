"""The one way in which a refusal reaches a person: beside the form that caused it, or as a page."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from tenants.org.errors import BadInput, RuleBroken, TenureError, Unavailable

_HEADINGS = {403: "You can’t do that here", 404: "Not found", 503: "Try again shortly"}


class ErrorPages(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, TenureError):
            return None
        heading = _HEADINGS.get(error.status, "That didn’t work")
        context = {"status": error.status, "heading": heading, "message": error.message}
        return render(request, "error.html", context, status=error.status)


@contextmanager
def shown_on(form: forms.Form) -> Iterator[None]:
    """Put what a change of input or another try could mend on the form. Anything else becomes a page."""
    try:
        yield
    except (BadInput, RuleBroken, Unavailable) as error:
        # Quota's errors name a resource, whose fields are `limit:cpu` and `guarantee:cpu`.
        names = [name for name in form.fields if error.field in (name, name.partition(":")[2])]
        form.add_error(next((name for name in names if name in form.changed_data), None), error.message)
