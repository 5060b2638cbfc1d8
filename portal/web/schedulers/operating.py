"""The operator's pages: a cluster's scheduler, its fairness and its extender."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from portal.web.fields import form_of
from portal.web.form_page import Cleaned, confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, cluster_choice, one
from tenants.clusters.models import Cluster
from tenants.clusters.queries import clusters
from tenants.org.access import Actor, require_operator
from tenants.schedulers import actions, measured, queries
from tenants.schedulers.models import Scheduler


class SchedulerForm(forms.Form):
    scheduler = forms.ChoiceField(choices=Scheduler.choices, required=False, help_text="It must be installed already.")
    yunikorn_namespace = forms.CharField(label="YuniKorn’s namespace", help_text="Where its ConfigMaps are.")
    yunikorn_policy_group = forms.CharField(
        label="YuniKorn’s policy group", help_text="The document’s key, without .yaml."
    )
    yunikorn_url = forms.CharField(
        label="YuniKorn’s REST address",
        required=False,
        help_text="Such as http://yunikorn-service.yunikorn:9080. With it, Tenure confirms that each change was taken.",
    )


def operating(request: HttpRequest, pk: int) -> tuple[Actor, Cluster, str]:
    """With the address of the cluster's overview."""
    require_operator(actor_of(request))
    cluster = one(clusters(), pk)
    return actor_of(request), cluster, reverse("scheduling", query={"cluster": cluster.name})


def overview(request: HttpRequest) -> HttpResponse:
    require_operator(actor_of(request))
    context = cluster_choice(request)
    if cluster := context["cluster"]:
        queueing = queries.queueing_of(cluster)
        context |= {
            "queueing": queueing,
            "outside": queries.outside_queues(queueing),
            "fairness": queries.fairness_of(cluster),
            "has_extender": queries.has_extender(cluster),
            "is_measured": measured.is_known(cluster),
        }
    return render(request, "schedulers/overview.html", context)


def choose_scheduler(request: HttpRequest, pk: int) -> HttpResponse:
    actor, cluster, back = operating(request, pk)

    def act(data: Cleaned) -> HttpResponse:
        actions.set_scheduler(actor=actor, cluster=cluster, **data)
        return done(request, f"The scheduler of {cluster} is saved.", back)

    now = queries.queueing_of(cluster)
    return form_page(
        request,
        SchedulerForm(posted(request), initial={field: getattr(now, field) for field in actions.CHOICES}),
        act,
        title=f"Scheduler of {cluster}",
        lead="Under YuniKorn or Kueue, work beyond a tenant’s CPU, memory or GPUs waits instead of being refused, and "
        "nodes take no guests. Nothing that runs is stopped, and quota holds throughout the switch.",
        submit="Save",
        back=back,
    )


def _export(request: HttpRequest, pk: int, scheduler: str) -> HttpResponse:
    actor, cluster, _ = operating(request, pk)
    download = {"Content-Disposition": f'attachment; filename="{cluster.name}-{scheduler}.yaml"'}
    return HttpResponse(queries.export(actor, cluster, scheduler), content_type="application/yaml", headers=download)


def export_yunikorn(request: HttpRequest, pk: int) -> HttpResponse:
    return _export(request, pk, Scheduler.YUNIKORN)


def export_kueue(request: HttpRequest, pk: int) -> HttpResponse:
    return _export(request, pk, Scheduler.KUEUE)


def start_fairness(request: HttpRequest, pk: int) -> HttpResponse:
    actor, cluster, back = operating(request, pk)

    def act(data: Cleaned) -> HttpResponse:
        actions.set_fairness(actor=actor, cluster=cluster, enabled=True, **data)
        return done(request, f"Fairness is on for {cluster}.", back)

    now = queries.fairness_of(cluster)
    hint = "Of the API server’s concurrency, for all tenants. A quarter go to lists. Kubernetes’ own levels have 245."
    return form_page(
        request,
        form_of(posted(request), shares=forms.IntegerField(initial=now.shares, help_text=hint)),
        act,
        preview=lambda data: actions.preview_fairness(actor=actor, cluster=cluster, **data),
        template="schedulers/fairness.html",
        title=f"Fairness on {cluster}",
        lead="Each person, and each namespace’s service accounts, get a queue of their own at the API server, so a "
        "flood is what waits, and not the others.",
        submit="Save" if now.enabled else "Turn on",
        back=back,
    )


def stop_fairness(request: HttpRequest, pk: int) -> HttpResponse:
    actor, cluster, back = operating(request, pk)

    def act() -> HttpResponse:
        actions.set_fairness(actor=actor, cluster=cluster, enabled=False)
        return done(request, f"Fairness is off for {cluster}.", back)

    lead = "Tenants’ requests will share a priority level with the platform’s own services again."
    return confirm_page(request, act, title=f"Turn fairness off on {cluster}", lead=lead, submit="Turn off", back=back)


@never_cache
def start_extender(request: HttpRequest, pk: int) -> HttpResponse:
    actor, cluster, back = operating(request, pk)

    def act(data: Cleaned) -> HttpResponse:
        configuration = actions.start_extender(actor=actor, cluster=cluster)
        return render(request, "schedulers/extender.html", {"configuration": configuration, "back": back})

    return form_page(
        request,
        form_of(posted(request)),
        act,
        title=f"Extender for {cluster}",
        lead="This makes a configuration for kube-scheduler, with a new secret. Any earlier one stops working, and "
        "until it is replaced pods are placed without regard to measured load.",
        submit="Make the configuration",
        back=back,
    )


def stop_extender(request: HttpRequest, pk: int) -> HttpResponse:
    actor, cluster, back = operating(request, pk)
    actions.stop_extender(actor=actor, cluster=cluster)
    return done(request, "The extender is off. Take it out of kube-scheduler’s configuration too.", back)
