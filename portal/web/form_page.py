"""The one page for forms: fill in, preview where there is something to see, confirm."""

import hashlib
from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from portal.web.errors import shown_on

Cleaned = dict[str, Any]


def form_page(
    request: HttpRequest,
    form: forms.Form,
    act: Callable[[Cleaned], HttpResponse],
    *,
    title: str,
    submit: str,
    back: str,
    lead: str = "",
    preview: Callable[[Cleaned], object] | None = None,
    template: str = "components/form_page.html",
    **context: Any,
) -> HttpResponse:
    """`act` calls an action. With `preview` it runs only on the very input whose preview was shown."""
    if form.is_valid():
        typed = hashlib.sha256(repr([request.POST.getlist(name) for name in form.fields]).encode()).hexdigest()
        with shown_on(form):
            if preview is None or request.POST.get("confirm") == typed:
                return act(form.cleaned_data)
            context |= {"preview": preview(form.cleaned_data), "confirmation": typed}
    page = {"form": form, "title": title, "lead": lead, "submit": submit, "back": back, "previews": bool(preview)}
    return render(request, template, page | context)


def confirm_page(request: HttpRequest, act: Callable[[], HttpResponse], **page: Any) -> HttpResponse:
    """For a destructive act that takes no input. `lead` says what will happen."""
    return form_page(request, forms.Form(posted(request)), lambda _: act(), danger=True, **page)


def posted(request: HttpRequest) -> Any:
    """What to bind a form to. An empty POST is bound too."""
    return request.POST if request.method == "POST" else None


def done(request: HttpRequest, message: str, url: str) -> HttpResponse:
    messages.success(request, message)
    return redirect(url)
