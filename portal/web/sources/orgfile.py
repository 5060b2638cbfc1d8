"""Downloading a subtree as a file, and applying one."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.http import content_disposition_header

from portal.web.form_page import Cleaned, done, posted
from portal.web.lookups import actor_of
from portal.web.sources.uploads import BytesField, upload_page
from portal.web.tenants import tenant_with
from tenants.org.access import Right
from tenants.org.errors import BadInput, Forbidden
from tenants.sources.orgfile.apply import apply
from tenants.sources.orgfile.export import export
from tenants.sources.orgfile.reading import MAX_BYTES


class FileForm(forms.Form):
    file = BytesField(MAX_BYTES, ".yaml,.yml", label="Organisation file")
    # Not `remove`: in the browser, a field of that name would hide the method that htmx calls on the form.
    removal = forms.BooleanField(
        required=False,
        label="Remove what the file leaves out",
        help_text="Roles, quota and empty tenants. A namespace is never deleted.",
    )


def download(request: HttpRequest, pk: int) -> HttpResponse:
    tenant = tenant_with(request, pk, Right.MANAGE)
    headers = {"Content-Disposition": content_disposition_header(True, f"{tenant.slug}.yaml")}
    return HttpResponse(export(actor_of(request), tenant), content_type="application/yaml", headers=headers)


def upload(request: HttpRequest, pk: int) -> HttpResponse:
    actor, tenant = actor_of(request), tenant_with(request, pk, Right.MANAGE)
    back = reverse("tenant-sources", args=[pk])

    def run(data: Cleaned, dry_run: bool = True) -> Any:
        try:
            return apply(actor=actor, text=data["file"], tenant=tenant, remove=data["removal"], dry_run=dry_run)
        except Forbidden as error:  # a line of the file asks too much, which belongs beside the form
            raise BadInput(error.message) from error

    def act(data: Cleaned) -> HttpResponse:
        count = len(run(data, dry_run=False).changes)
        return done(request, f"The file was applied. Changes made: {count}.", "/tenants/")

    return upload_page(
        request,
        FileForm(posted(request), request.FILES or None),
        act,
        preview=run,
        title=f"Apply a file to {tenant}",
        lead="All of it is applied, or none. Start from an export.",
        submit="Apply",
        back=back,
        template="sources/apply.html",
    )
