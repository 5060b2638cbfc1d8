"""The page that imports a queues.yaml: choose it, see the tree, confirm."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize
from django.urls import reverse

from portal.web.fields import TenantField
from portal.web.form_page import Cleaned, done, posted
from portal.web.schedulers.operating import operating
from portal.web.sources.uploads import BytesField, upload_page
from tenants.org import queries as org
from tenants.org.access import Right
from tenants.sources import yunikorn


def import_queues(request: HttpRequest, pk: int) -> HttpResponse:
    actor, cluster, back = operating(request, pk)

    def run(data: Cleaned, dry_run: bool = True) -> yunikorn.Outcome:
        choices = {"text": data["file"], "parent": data["parent"], "partition": data["partition"]}
        return yunikorn.import_queues(actor=actor, cluster=cluster, dry_run=dry_run, **choices)

    def act(data: Cleaned) -> HttpResponse:
        count = len(run(data, dry_run=False).tenants)
        message = f"{count} queue{pluralize(count, ' was,s were')} imported. Next, give them namespaces and people."
        return done(request, message, reverse("tenant-children", args=[data["parent"].pk]))

    form = forms.Form(posted(request), request.FILES or None)
    form.fields.update(
        file=BytesField(yunikorn.MAX_BYTES, ".yaml,.yml", label="queues.yaml", help_text="Bare, or in its ConfigMap."),
        parent=TenantField(actor, Right.MANAGE, label="Put the queues under", initial=org.root().pk),
        partition=forms.CharField(initial="default", max_length=200),
    )
    return upload_page(
        request,
        form,
        act,
        preview=run,
        template="schedulers/import.html",
        title="Import a queues.yaml",
        lead=f"Each queue becomes a tenant, with its max and guarantee as quota on {cluster}.",
        submit="Import",
        back=back,
    )
