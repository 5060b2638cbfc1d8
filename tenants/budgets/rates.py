"""Setting prices. A rate is never edited, and one that has priced anything stays."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from tenants.budgets import money, months, prices
from tenants.budgets.calendar import second
from tenants.budgets.models import Place, Places, Rate, Usage
from tenants.clusters.models import Cluster
from tenants.org import audit
from tenants.org.access import Actor, require_operator
from tenants.org.errors import BadInput, RuleBroken
from tenants.org.locks import lock_tree
from tenants.quota import resources

# A caller who sends the present time is a little behind by the time that it arrives.
CLOCK_SLACK = timedelta(minutes=1)


def _places(cluster: str) -> Places:
    return Place.objects.filter(meter__cluster=cluster)


def _was_used(cluster: str, resource: str, starts_at: datetime, now: datetime) -> bool:
    """Whether the resource had a price, and was used, between then and its next rate."""
    later = Rate.objects.filter(cluster=cluster, resource=resource, starts_at__gt=starts_at).order_by("starts_at")
    starts, ends = second(starts_at), second(min([now, *later.values_list("starts_at", flat=True)[:1]]))
    if starts >= ends or prices.RateCard.of(cluster).price(resource, ends - 1) is None:
        return False
    used = Usage.objects.filter(place__in=_places(cluster), ends__gt=starts, starts__lt=ends)
    return used.filter(size__contains=f"{resource}=").exists()


def _described(rate: Rate) -> dict[str, object]:
    return {"price_per_hour": money.price_text(rate.price_per_hour), "starts_at": rate.starts_at}


@transaction.atomic
def set_rate(
    *, actor: Actor, cluster: Cluster, resource: str, price_per_hour: object, starts_at: datetime | None = None
) -> Rate:
    """It may start in the past where there was no rate, which prices the use that was listed as unpriced."""
    lock_tree(cluster)
    require_operator(actor)
    try:
        resource = resources.canonical(prices.STORAGE if resource.strip().lower() == "storage" else resource)
    except BadInput as error:
        raise BadInput(error.message, field="resource") from None
    if not prices.is_metered(resource):
        raise BadInput(f"{resource} is not metered. Price cpu, memory, a device or storage.", field="resource")
    price = money.clean(price_per_hour, "price_per_hour", places=money.PRICE_PLACES, largest=money.LARGEST_PRICE)
    if price < 0:
        raise BadInput("A price cannot be negative. Use 0 for free.", field="price_per_hour")
    now = timezone.now().replace(microsecond=0)
    starts_at = months.clean_start(starts_at or now)
    if _was_used(cluster.name, resource, starts_at, now):
        if starts_at < now - CLOCK_SLACK:
            raise RuleBroken(
                f"Use of {resource} has been charged at another rate since then, and a rate is fixed once "
                "used. Start the new one now or later, and put past charges right with a correction.",
                field="starts_at",
            )
        starts_at = now
    rate, _ = Rate.objects.update_or_create(
        cluster=cluster.name, resource=resource, starts_at=starts_at, defaults={"price_per_hour": price}
    )
    audit.record(actor, "rate.set", None, f"{resource} on {cluster}", new=_described(rate))
    _places(cluster.name).redo(second(min(starts_at, now)))
    return rate


@transaction.atomic
def delete_rate(*, actor: Actor, rate: Rate) -> None:
    lock_tree(rate)
    require_operator(actor)
    now = timezone.now()
    if _was_used(rate.cluster, rate.resource, rate.starts_at, now):
        raise RuleBroken("This rate has been used, so it stays. Add a new one to follow it.")
    audit.record(actor, "rate.deleted", None, f"{rate.resource} on {rate.cluster}", old=_described(rate))
    rate.delete()
    _places(rate.cluster).redo(second(now))


def listed() -> QuerySet[Rate]:
    """Prices are for everyone to see."""
    return Rate.objects.filter(cluster__in=Cluster.objects.values("name")).order_by("cluster", "resource", "-starts_at")
