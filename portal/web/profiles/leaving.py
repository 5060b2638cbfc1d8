"""Releasing a namespace, and detaching or forgetting a cluster."""

from collections.abc import Callable

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from portal.web.fields import form_of
from portal.web.form_page import confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, one
from portal.web.profiles.adoption import operated
from portal.web.profiles.profiles import operator_of
from tenants.clusters.install import SWITCH_OFF
from tenants.clusters.models import Cluster
from tenants.clusters.queries import clusters
from tenants.lifecycle import adoption, detaching

_RECORDS_GO = "Its quota, requests, nodes, leases and usage history are deleted from Tenure; charges stay."


def _cluster(request: HttpRequest, pk: int) -> Cluster:
    operator_of(request)
    return one(clusters(), pk)


def release(request: HttpRequest, pk: int) -> HttpResponse:
    namespace = operated(request, pk)

    def act() -> HttpResponse:
        adoption.release_namespace(actor=actor_of(request), namespace=namespace)
        return done(
            request, f"{namespace} is being released.", reverse("tenant-namespaces", args=[namespace.tenant_id])
        )

    return confirm_page(
        request,
        act,
        title=f"Release {namespace}?",
        lead=f"It stays on {namespace.cluster} with all that runs there. Tenure’s labels, bindings and objects go, so "
        f"the people of {namespace.tenant} lose the access that Tenure gave them, and no quota or guard rail of "
        "Tenure’s applies. It can be adopted again.",
        submit="Release",
        back=reverse("namespace", args=[pk]),
    )


def panel(request: HttpRequest, pk: int) -> HttpResponse:
    cluster = _cluster(request, pk)
    return render(request, "profiles/leaving.html", {"cluster": cluster, "left": cluster.namespaces.count()})


def _by_name(
    request: HttpRequest, cluster: Cluster, verb: str, lead: str, act: Callable[[], HttpResponse]
) -> HttpResponse:
    form = form_of(posted(request), name=forms.CharField(label=f"Type {cluster} to confirm"))
    if form.is_valid() and form.cleaned_data["name"] != cluster.name:
        form.add_error("name", "That is not its name.")
    return form_page(
        request,
        form,
        lambda _: act(),
        title=f"{verb} {cluster}?",
        lead=f"{lead} {_RECORDS_GO} This cannot be undone.",
        submit=f"{verb} cluster",
        back=reverse("cluster-change", args=[cluster.pk]),
        danger=True,
        template="profiles/let_go.html",
        left=cluster.namespaces.count(),
        switch_off=verb == "Forget" and SWITCH_OFF,
    )


def detach(request: HttpRequest, pk: int) -> HttpResponse:
    cluster = _cluster(request, pk)

    def act() -> HttpResponse:
        detaching.detach_cluster(actor=actor_of(request), cluster=cluster)
        return done(request, f"{cluster} is being detached, and leaves this page when that is done.", "/operator/")

    lead = (
        "Workloads keep running. Every namespace is released, Tenure’s taints and webhooks are removed, and the "
        "kubeconfigs that it gave out stop working."
    )
    return _by_name(request, cluster, "Detach", lead, act)


def forget(request: HttpRequest, pk: int) -> HttpResponse:
    cluster = _cluster(request, pk)

    def act() -> HttpResponse:
        detaching.forget_cluster(actor=actor_of(request), cluster=cluster)
        return done(request, f"{cluster} is forgotten.", "/operator/")

    return _by_name(request, cluster, "Forget", "For a cluster that no longer answers. Nothing in it is changed.", act)
