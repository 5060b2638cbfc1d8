"""A form page that takes a file. htmx sends it, so that the chosen file outlives the preview."""

import hashlib
from collections.abc import Callable
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django_htmx.http import HttpResponseClientRedirect

from portal.web.form_page import Cleaned, form_page


class BytesField(forms.FileField):
    def __init__(self, most: int, accept: str, **options: Any) -> None:
        self.most = most
        super().__init__(widget=forms.FileInput({"accept": accept, "hx-preserve": "true"}), **options)

    def clean(self, data: UploadedFile | None, initial: Any = None) -> bytes | None:
        if not (upload := super().clean(data, initial)):
            return None
        if upload.size > self.most:
            raise forms.ValidationError(f"The file can have {self.most // 2**20} MiB at most.")
        return upload.read()


def upload_page(
    request: HttpRequest, form: forms.Form, act: Callable[[Cleaned], HttpResponse], **page: Any
) -> HttpResponse:
    """The form's file is called `file`."""
    if form.is_valid():
        # What is confirmed must be the file that was previewed, so its digest stands in for it among what was typed.
        request.POST = typed = request.POST.copy()  # type: ignore[assignment]
        typed["file"] = hashlib.sha256(form.cleaned_data["file"] or b"").hexdigest()
    answer = form_page(request, form, act, **page)
    is_done = answer.status_code == 302 and "HX-Request" in request.headers
    return HttpResponseClientRedirect(answer["Location"]) if is_done else answer
