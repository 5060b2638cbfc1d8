"""What came from GitLab, as its own people see it: a namespace's project, deploy credentials, and what is held."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from portal.web.fields import form_of
from portal.web.form_page import Cleaned, confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, one
from portal.web.paging import page_of
from tenants.namespaces import queries as namespaces
from tenants.org.access import Right, require
from tenants.sources.gitlab import actions, deploy, queries


def panel(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    namespace = one(namespaces.namespaces(actor), pk)
    if not (link := queries.links(actor).filter(namespace=namespace).first()):
        return HttpResponse()
    context = {
        "link": link,
        "credentials": queries.credentials(actor).filter(link=link).order_by("pk"),
        "may_deploy": not (link.held or namespace.delete_asked_at) and deploy.may_deploy(actor, namespace),
        "may_manage": actor.can(Right.MANAGE, namespace.tenant),
    }
    return render(request, "sources/project.html", context)


@never_cache
def issue(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    namespace, back = one(namespaces.namespaces(actor), pk), reverse("namespace", args=[pk])
    deploy.require_deployer(actor, namespace)

    def act(data: Cleaned) -> HttpResponse:
        credential, text = deploy.issue(actor=actor, namespace=namespace, **data)
        return render(request, "sources/credential.html", {"credential": credential, "kubeconfig": text, "back": back})

    days = forms.IntegerField(initial=deploy.USUAL_DAYS, label="Days that it lasts")
    lead = "It runs workloads in this namespace and nowhere else. It ends early if your own access here does."
    form, title = form_of(posted(request), days=days), f"A deploy credential for {namespace}"
    return form_page(request, form, act, title=title, lead=lead, submit="Issue credential", back=back)


def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    credential = one(queries.credentials(actor), pk)
    assert credential.link and credential.link.namespace
    deploy.require_deployer(actor, credential.link.namespace)
    back = reverse("namespace", args=[credential.link.namespace_id])

    def act() -> HttpResponse:
        deploy.revoke(actor=actor, credential=credential)
        return done(request, "The deploy credential was revoked.", back)

    lead = "Pipelines that use it stop working within seconds. What they deployed keeps running."
    return confirm_page(request, act, title="Revoke this deploy credential?", lead=lead, submit="Revoke", back=back)


def held(request: HttpRequest) -> HttpResponse:
    page = page_of(request, queries.held(actor_of(request)).order_by("-held_at", "-kind", "-path"))
    return render(request, "sources/held.html", {"page": page})


def waiting(request: HttpRequest) -> HttpResponse:
    count = queries.held(actor_of(request)).count()
    return render(request, "sources/waiting.html", {"count": count}) if count else HttpResponse()


def keep(request: HttpRequest, pk: int) -> HttpResponse:
    actor, back = actor_of(request), reverse("gitlab-held")
    link = one(queries.links(actor), pk)
    require(actor, Right.MANAGE, link.home)
    name = link.namespace or link.tenant

    def act() -> HttpResponse:
        actions.keep(actor=actor, link=link)
        return done(request, f"{name} was kept, and no longer follows GitLab.", back)

    lead = (
        f"It stops following GitLab and opens to everyone who has a role in {link.home} or above. "
        f"If {link} comes back in GitLab, it gets a new {'namespace' if link.namespace else 'tenant'}."
    )
    return confirm_page(request, act, title=f"Keep {name}?", lead=lead, submit="Keep it", back=back)
