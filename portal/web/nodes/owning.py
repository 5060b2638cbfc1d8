"""The forms in which an operator assigns nodes, and an owner lends them."""

import re
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from portal.web.fields import TenantField, form_of
from portal.web.form_page import Cleaned, done, form_page, posted
from portal.web.lookups import actor_of, number_in
from portal.web.nodes.detail import MOST_PODS, node_of
from portal.web.nodes.fields import LabelsField, NodesField, PriceField
from tenants.budgets import money
from tenants.budgets.models import Grant
from tenants.nodes import ownership, queries
from tenants.nodes.daemon_sets import ShutOut
from tenants.nodes.models import Node
from tenants.org.access import Right, require_operator
from tenants.org.errors import BadInput, Unavailable
from tenants.org.models import Tenant, lineage_of
from tenants.schedulers.queries import queueing_of

SHARING = ("lend_when_idle", "offered", "offer_note", "price_per_hour")
FACTS = ("owner", "asset_tag", "warranty_until", "admin_labels")


class _GrantField(forms.ModelChoiceField[Grant]):
    def label_from_instance(self, obj: Grant) -> str:
        return f"{obj.name} ({obj.tenant}, {money.readable(obj.available)} left)"


def _ticked(request: HttpRequest) -> list[Node]:
    actor = actor_of(request)
    require_operator(actor)
    ids = request.GET.getlist("node") or request.POST.getlist("node")
    if len(ids) > ownership.MOST_AT_ONCE or not all(re.fullmatch(r"[0-9]{1,12}", text) for text in ids):
        raise BadInput(f"In the address, give up to {ownership.MOST_AT_ONCE} nodes, by their ids.")
    return queries.by_id(actor, set(map(int, ids)))


def _grants_for(owner: object) -> QuerySet[Grant]:
    """The open ones of the tenant with this id, and of those above it."""
    path = re.fullmatch(r"[0-9]{1,12}", str(owner)) and Tenant.objects.filter(pk=str(owner)).values_list("path").first()
    rows = Grant.objects.filter(closed_at=None, ends_on__gte=timezone.localdate()).select_related("tenant")
    return rows.filter(tenant__in=lineage_of(path[0]) if path else []).order_by("-hardware_only", "name")


def _assignment_form(request: HttpRequest, nodes: list[Node]) -> forms.Form:
    """It starts from what the nodes have in common."""
    first = nodes[0]
    same = {
        fact: getattr(first, fact) for fact in FACTS if all(getattr(n, fact) == getattr(first, fact) for n in nodes)
    }
    owner = request.POST.get("owner") or number_in(request, "owner") or (first.owner_id if "owner" in same else None)
    refill = {"hx-trigger": "input from:#id_owner", "hx-include": "#id_owner", "hx-select": "#id_grant option"}
    form = form_of(
        posted(request),
        owner=TenantField(
            actor_of(request),
            Right.MANAGE,
            "Nobody: the shared pool" if "owner" in same else "Leave each as it is",
            required=False,
            help_text="Its capacity goes into the owner’s quota, and out of any former owner’s. Nothing is evicted.",
        ),
        asset_tag=forms.CharField(required=False),
        warranty_until=forms.DateField(required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d")),
        admin_labels=LabelsField(),
        grant=_GrantField(
            _grants_for(owner),
            label="Bought with",
            required=False,
            empty_label="No grant",
            widget=forms.Select(refill | {"hx-get": f"{request.path}?node={first.pk}"}),
            help_text="An open grant at or above the new owner.",
        ),
        price=PriceField("Price of each", "It is debited from that grant.", places=2),
        override=forms.BooleanField(label="Assign anyway, without checking DaemonSets", required=False),
    )
    form.initial = same | {"owner": first.owner_id if "owner" in same else None}
    return form


def assign(request: HttpRequest) -> HttpResponse:
    if not (nodes := _ticked(request)):
        return render(request, "nodes/none_ticked.html")
    form, refusal = _assignment_form(request, nodes), dict[str, Any]()
    back = reverse("node", args=[nodes[0].pk]) if len(nodes) == 1 else reverse("nodes")

    def act(data: Cleaned) -> HttpResponse:
        changes = {name: data[name] for name in form.changed_data}
        if data["grant"]:
            changes["owner"] = data["owner"]
        try:
            ownership.change_nodes(actor=actor_of(request), nodes=nodes, **changes)
        except ShutOut as error:
            refusal["commands"] = error.commands
            raise BadInput(error.cause) from error
        except Unavailable:
            refusal["unchecked"] = True
            raise
        if changes.get("owner"):
            listed = reverse("nodes-assigned", query={"node": [node.pk for node in nodes]})
            return done(request, f"{data['owner']} is now the owner.", listed)
        return done(request, "The changes were saved.", back)

    return form_page(
        request,
        form,
        act,
        title=f"Assign {nodes[0]}" if len(nodes) == 1 else f"Assign {len(nodes)} nodes",
        lead="What you change is set on every one of them, or on none. The rest stays." if nodes[1:] else "",
        submit="Save",
        back=back,
        template="nodes/assign.html",
        nodes=nodes,
        refusal=refusal,
    )


def assigned(request: HttpRequest) -> HttpResponse:
    actor, nodes = actor_of(request), _ticked(request)
    stayers = [pod for pod in queries.pods_on(actor, nodes) if pod.role == "stayer"]
    standings = list(queries.standings(actor, nodes).values())
    context = {
        "standings": standings,
        "pods": stayers[:MOST_PODS],
        "more_pods": len(stayers[MOST_PODS:]),
        "unknown": any(each.requested is None for each in standings),
        "settling": any(not each.in_sync for each in standings),
    }
    return render(request, "nodes/assigned.html", context)


def lend(request: HttpRequest, pk: int) -> HttpResponse:
    actor, node = actor_of(request), node_of(request, pk)
    ownership.require_lender(actor, node)
    form = form_of(
        posted(request),
        lend_when_idle=forms.BooleanField(
            required=False,
            help_text="Other groups’ guest pods may run there, and are preempted when your pods fit nowhere else. "
            "Turning this off evicts the guests, within two minutes.",
        ),
        offered=forms.BooleanField(
            label="Offer for lease",
            required=False,
            help_text="Everyone sees the offer, and whose it is. You still approve each lease.",
        ),
        offer_note=forms.CharField(label="Note with the offer", required=False, help_text="Such as when it is free."),
        price_per_hour=PriceField("Price of a node for an hour", "Leave it empty to lend for free."),
        nodes=NodesField(actor, node, label="For"),
    )
    form.initial = {name: getattr(node, name) for name in SHARING} | {
        "price_per_hour": money.price_text(node.price_per_hour) if node.price_per_hour else None
    }

    def act(data: Cleaned) -> HttpResponse:
        data["price_per_hour"] = data["price_per_hour"] or money.ZERO
        ownership.change_nodes(actor=actor, **data)
        return done(request, "How it is lent was saved.", reverse("node", args=[pk]))

    return form_page(
        request,
        form,
        act,
        title=f"Lend {node}",
        lead="Open it to guests while it is idle, offer it for set dates, or both.",
        submit="Save",
        back=reverse("nodes-mine"),
        template="nodes/lend.html",
        queueing=queueing_of(node.cluster),
        node=node,
    )
