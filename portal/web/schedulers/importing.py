"""The page that imports a queues.yaml: choose or paste it, see the tree, confirm."""

from functools import partial

from django import forms
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize
from django.urls import reverse

from portal.web.fields import TenantField, form_of
from portal.web.form_page import Cleaned, done, form_page, posted
from portal.web.schedulers.operating import operating
from tenants.org import queries as org
from tenants.org.access import Right
from tenants.org.errors import BadInput
from tenants.sources import yunikorn


def _take_upload(request: HttpRequest) -> None:
    """Put a chosen file into the form, as a browser will send it back, so that its preview can be confirmed."""
    if upload := request.FILES.get("file"):
        try:
            text = upload.read(yunikorn.MAX_BYTES + 1).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise BadInput("That file is not text in UTF-8.") from None
        fields = request.POST.copy()
        fields["text"] = text.replace("\r\n", "\n").replace("\n", "\r\n")
        request.POST = fields  # type: ignore[assignment]


def import_queues(request: HttpRequest, pk: int) -> HttpResponse:
    actor, cluster, back = operating(request, pk)
    run = partial(yunikorn.import_queues, actor=actor, cluster=cluster)

    def act(data: Cleaned) -> HttpResponse:
        count = len(run(**data).tenants)
        message = f"{count} queue{pluralize(count, ' was,s were')} imported. Next, give them namespaces and people."
        return done(request, message, reverse("tenant-children", args=[data["parent"].pk]))

    _take_upload(request)
    root, box = org.root(), forms.Textarea({"rows": 12, "class": "font-monospace", "spellcheck": "false"})
    form = form_of(
        posted(request),
        text=forms.CharField(label="queues.yaml", strip=False, widget=box, help_text="Bare, or in its ConfigMap."),
        parent=TenantField(actor, Right.MANAGE, label="Put the queues under", initial=root.pk),
        partition=forms.CharField(initial="default", max_length=200),
    )
    return form_page(
        request,
        form,
        act,
        preview=lambda data: run(**data, dry_run=True),
        template="schedulers/import.html",
        title="Import a queues.yaml",
        lead=f"Each queue becomes a tenant, with its max and guarantee as quota on {cluster}.",
        submit="Import",
        back=back,
        root=root,
    )
