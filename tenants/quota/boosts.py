"""Turning an approved request into allocations, beside the boosts that are running.

Requests state totals, so they do not add up: at each moment a tenant has the largest that was approved for it.
That is stored as layers. Totals of 12 until Monday and 8 until Friday, over 5, are 4 until Monday and 3 until Friday.
"""

from datetime import datetime

from tenants.org.access import Actor
from tenants.org.errors import RuleBroken
from tenants.org.pushes import needs_push
from tenants.quota import actions, resources, shares
from tenants.quota.figures import Figures
from tenants.quota.models import Allocation, QuotaRequest, Source

PARTS = ("limit", "guarantee")


def check_can_boost(request: QuotaRequest, totals: Figures) -> None:
    current = actions.delegated_to(request.tenant, request.cluster, request.priority_class)
    for resource, parts in totals.items():
        if "limit" in parts and current.get(resource, Allocation()).limit is None:
            raise RuleBroken(
                f"{request.tenant} has no {resources.title(resource)} limit of its own to raise: "
                "the limit that stops it is higher up.",
                field=resource,
            )
        if "guarantee" in parts and request.tenant.parent_id is None:
            raise RuleBroken("The root's guarantee is its limit. Ask for the limit alone.", field=resource)


def grant(actor: Actor, request: QuotaRequest, totals: Figures, now: datetime) -> None:
    """Raise the figures to these totals, for good or until the request's date. The caller holds the lock."""
    current = actions.delegated_to(request.tenant, request.cluster, request.priority_class)
    with shares.checked(request.cluster, request.tenant, now):
        if request.until:
            check_can_boost(request, totals)
        else:
            actions.store_delegated(actor, request.tenant, request.cluster, request.priority_class, totals)
        for resource, parts in totals.items():
            base = current.get(resource, Allocation())
            rise = {part: (total or 0) - (getattr(base, part) or 0) for part, total in parts.items()}
            _lay_out(request, resource, rise, now)
    needs_push()


def _lay_out(request: QuotaRequest, resource: str, rise: dict[str, int], now: datetime) -> None:
    whose = {"tenant": request.tenant, "cluster": request.cluster, "priority_class": request.priority_class}
    running = Allocation.objects.filter(**whose, resource=resource, source=Source.BOOST).in_force(now)
    layers = {layer.ends_at: layer for layer in running if layer.ends_at}
    if request.until and request.until not in layers:
        new = Allocation(**whose, resource=resource, source=Source.BOOST, starts_at=now, ends_at=request.until)
        layers[request.until] = new
    had, laid = dict.fromkeys(PARTS, 0), dict.fromkeys(PARTS, 0)  # by the layers that last at least this long
    for end, layer in sorted(layers.items(), reverse=True):
        for part in PARTS:
            had[part] += getattr(layer, part) or 0
            if request.until is None:  # what is now theirs for good is no longer a boost
                level = max(0, had[part] - rise.get(part, 0))
            else:
                level = max(had[part], rise.get(part, 0) if end <= request.until else 0)
            setattr(layer, part, level - laid[part])
            laid[part] = level
        if layer.limit or layer.guarantee:
            layer.save()
        elif layer.pk:
            layer.delete()
