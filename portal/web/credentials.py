"""What a person takes away to work with: a kubeconfig, or a token for the REST API."""

from django import forms
from django.conf import settings
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache

from portal.web.fields import LastDayField, TenantField, form_of
from portal.web.filters import Filters
from portal.web.form_page import Cleaned, confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, cluster_choice, cluster_needed, number_in, one
from portal.web.paging import page_of
from tenants.namespaces import kubeconfig
from tenants.namespaces import queries as namespaces
from tenants.org import queries as org
from tenants.org.access import Right
from tenants.org.actions import tokens


@never_cache
def connect(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    mine = namespaces.mine(actor).filter(delete_asked_at=None)
    choice = (cluster_needed if request.method == "POST" else cluster_choice)(request, mine)
    cluster, pk = choice["cluster"], number_in(request, "namespace")
    here = mine.filter(cluster=cluster).order_by("pk")
    namespace = (pk and here.filter(pk=pk).first()) or here.first()
    filename = f"tenure-{cluster}.yaml"

    def act(data: Cleaned) -> HttpResponse:
        text = kubeconfig.issue_kubeconfig(actor=actor, cluster=cluster, namespace=namespace, **data)
        disposition = content_disposition_header(True, filename)
        return HttpResponse(text, content_type="application/yaml", headers={"Content-Disposition": disposition})

    hours = kubeconfig.INLINE_LIFE.total_seconds() // 3600
    renewing = forms.BooleanField(
        required=False,
        initial=True,
        label="Renew my access by itself",
        help_text=f"Without this, the file holds one token that lasts {hours:.0f} hours.",
    )
    return form_page(
        request,
        form_of(posted(request), renewing=renewing),
        act,
        title="Get to work",
        submit="Download kubeconfig",
        back="/",
        template="credentials/connect.html",
        namespace=namespace,
        filename=filename,
        has_role=actor.is_operator or actor.held,
        by_provider=cluster and kubeconfig.uses_provider(cluster),
        days=tokens.USUAL_LIFE.days,
        **choice,
    )


def token_list(request: HttpRequest) -> HttpResponse:
    actor, filters = actor_of(request), Filters(request)
    rows = org.tokens(actor)
    if words := filters.search("Name or owner" if actor.is_operator else "Name"):
        rows = rows.filter(Q(name__icontains=words) | Q(user__email__icontains=words))
    context = {"page": page_of(request, rows.order_by("-pk")), "filters": filters, "now": timezone.now()}
    return render(request, "credentials/tokens.html", context)


@never_cache
def new_token(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)

    def act(data: Cleaned) -> HttpResponse:
        token, secret = tokens.create_token(actor=actor, **data)
        # Shown in this answer and not after a redirect, which would mean keeping the secret somewhere.
        context = {"token": token, "secret": secret, "site": settings.TENURE_URL}
        return render(request, "credentials/secret.html", context)

    form = form_of(
        posted(request),
        name=forms.CharField(max_length=100, help_text="What will use it."),
        expires_at=LastDayField(f"Leave it empty for {tokens.USUAL_LIFE.days} days.", label="Last day"),
        subtree=TenantField(actor, Right.READ, "Wherever my roles reach", label="Confine it to", required=False),
        read_only=forms.BooleanField(required=False, label="Read only"),
    )
    lead = "It acts as you in the REST API, and never has more rights than you do."
    return form_page(request, form, act, title="Make an API token", lead=lead, submit="Make token", back="/tokens/")


def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    actor, back = actor_of(request), reverse("tokens")
    token = one(org.tokens(actor), pk)

    def act() -> HttpResponse:
        tokens.revoke_token(actor=actor, token=token)
        return done(request, f"{token.name} was revoked.", back)

    lead = (
        "The kubeconfig that holds it stops renewing, and so stops working within an hour."
        if token.renews_cluster
        else "Whatever uses it stops working at once."
    )
    return confirm_page(request, act, title=f"Revoke {token.name}?", lead=lead, submit="Revoke", back=back)
