"""The operator's pages: the health of services and clusters, connecting a cluster, and site-wide choices."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from portal.web.fields import TenantField, form_of, paragraph
from portal.web.form_page import Cleaned, done, form_page, posted
from portal.web.lookups import actor_of, one
from tenants.clusters import actions, install
from tenants.clusters.queries import clusters
from tenants.org import queries as org
from tenants.org.access import Actor, Right, require_operator
from tenants.org.actions.tree import set_personal_parent
from tenants.sync.health import health


class ClusterForm(forms.Form):
    name = forms.CharField(help_text="Lower-case letters, digits and hyphens. It cannot be changed later.")
    server = forms.CharField(label="API server", help_text="Such as https://k8s.example.edu:6443.")
    ca = paragraph("CA certificate", "As PEM, or as a kubeconfig’s certificate-authority-data.")
    token = forms.CharField(
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again.",
    )
    platform_namespaces = forms.CharField(
        required=False, help_text="Those that may reach into tenants’ namespaces, such as: ingress-nginx, monitoring."
    )
    oidc_client_id = forms.CharField(
        required=False, label="OIDC client id", help_text="Only if the cluster trusts the portal’s OIDC provider."
    )
    oidc_username_prefix = forms.CharField(
        required=False, label="OIDC username prefix", help_text="What the cluster puts before an e-mail address."
    )

    def clean_platform_namespaces(self) -> list[str]:
        return self.cleaned_data["platform_namespaces"].replace(",", " ").split()


def _operator(request: HttpRequest) -> Actor:
    require_operator(actor_of(request))
    return actor_of(request)


def _cluster_page(request: HttpRequest, form: ClusterForm, act: Any, **page: Any) -> HttpResponse:
    page |= {"read_token": install.READ_TOKEN, "switch_off": install.SWITCH_OFF}
    return form_page(request, form, act, back=reverse("operations"), template="operations/cluster.html", **page)


def overview(request: HttpRequest) -> HttpResponse:
    context = {"health": health(actor_of(request)), "site": org.installation(), "switch_off": install.SWITCH_OFF}
    return render(request, "operations/overview.html", context)


def alerts(request: HttpRequest) -> HttpResponse:
    """For an operator's home page: nothing, unless something is wrong."""
    found = health(actor_of(request))
    troubled = [each.cluster.name for each in found.clusters if not each.healthy]
    return render(request, "operations/alerts.html", {"health": found, "troubled": troubled})


def manifest(request: HttpRequest) -> HttpResponse:
    _operator(request)
    return HttpResponse(install.manifest(), content_type="text/plain; charset=utf-8")


def register(request: HttpRequest) -> HttpResponse:
    actor = _operator(request)

    def act(data: Cleaned) -> HttpResponse:
        cluster = actions.register_cluster(actor=actor, **data)
        message = f"{cluster} is registered. Quota is enforced once it has been seen to reach admission."
        return done(request, message, reverse("operations"))

    lead = "Connecting changes nothing that is running there."
    form = ClusterForm(posted(request))
    return _cluster_page(request, form, act, title="Connect a cluster", lead=lead, submit="Connect")


def change(request: HttpRequest, pk: int) -> HttpResponse:
    actor, cluster = _operator(request), one(clusters(), pk)
    shown = {name: getattr(cluster, name) for name in ("server", "ca", "oidc_client_id", "oidc_username_prefix")}
    form = ClusterForm(posted(request), initial=shown | {"platform_namespaces": ", ".join(cluster.platform_namespaces)})
    del form.fields["name"]
    form.fields["token"].required = False
    form.fields["token"].help_text = "Leave it empty to keep the stored one."

    def act(data: Cleaned) -> HttpResponse:
        same_ca = data["ca"].split() == cluster.ca.split()
        changes = data | {"token": data["token"] or None, "ca": None if same_ca else data["ca"]}
        actions.change_cluster(actor=actor, cluster=cluster, **changes)
        return done(request, f"{cluster} was changed.", reverse("operations"))

    return _cluster_page(request, form, act, title=f"Change {cluster}", submit="Save", cluster=cluster)


def retry(request: HttpRequest, pk: int) -> HttpResponse:
    actor, cluster = _operator(request), one(clusters(), pk)
    actions.retry_cluster(actor=actor, cluster=cluster)
    return done(request, f"{cluster} is being tried again.", reverse("operations"))


def personal_tenants(request: HttpRequest) -> HttpResponse:
    actor, back = _operator(request), reverse("operations")

    def act(data: Cleaned) -> HttpResponse:
        set_personal_parent(actor=actor, **data)
        return done(request, f"Personal tenants are {'on' if data['parent'] else 'off'}.", back)

    now = org.installation().personal_parent_id
    parent = TenantField(actor, Right.MANAGE, "Nowhere: off", label="Make them under", required=False, initial=now)
    return form_page(
        request,
        form_of(posted(request), parent=parent),
        act,
        title="Personal tenants",
        lead="Everyone who signs in gets a tenant of their own, and is its admin. It starts with its parent’s default "
        "quota for new sub-tenants, so set that first.",
        submit="Save",
        back=back,
    )
