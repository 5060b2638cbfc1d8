"""Money in both branches of the cast's university, on the real clock, for tests of the pages and the API."""

from datetime import timedelta

from django.utils import timezone

from tenants.budgets import calendar, charging, closing, grants, rates, splits
from tenants.budgets.models import Line, Meter, Usage
from tenants.org.access import SYSTEM


def used(tenant, namespace, starts, hours, size="cpu=2000,memory=8589934592"):
    meter, _ = Meter.objects.get_or_create(cluster="main", kind="pods", defaults={"seen_until": starts})
    where = {"namespace": namespace, "path": tenant.path, "tenant_name": tenant.name}
    place, _ = meter.places.get_or_create(**where, defaults={"since": 0})
    times = {"starts": starts, "ends": starts + 3600 * hours}
    Usage.objects.create(place=place, uid=f"{namespace}-{starts}", name=f"{namespace}-job", size=size, **times)
    meter.places.filter(pk=place.pk).redo(starts)


def fill(campus):
    """Last month, Vision Lab and History each used 100 hours of 2 cores at 0.02, and of 8 GiB that has no rate."""
    now = timezone.now()
    first = (calendar.month_of(now) - calendar.DAY).replace(day=1)
    starts, dates = calendar.start_of(first), {"starts_on": first, "ends_on": first + timedelta(days=365)}
    cpu = {"actor": SYSTEM, "cluster": campus.cluster, "resource": "cpu"}
    rates.set_rate(price_per_hour="0.02", starts_at=calendar.moment(starts), **cpu)
    rows = {"rate": rates.set_rate(price_per_hour="0.03", starts_at=now + timedelta(days=40), **cpu)}
    for tenant, namespace in ((campus.history, "history"), (campus.vision, "vision")):
        rows["grant"] = grants.create_grant(actor=SYSTEM, tenant=tenant, name=f"{tenant} award", amount=100, **dates)
        shares, later = [(rows["grant"].pk, 100)], now + timedelta(days=40)
        rows["split"] = splits.set_split(actor=SYSTEM, tenant=tenant, shares=shares, starts_at=later)
        grants.correct(actor=SYSTEM, grant=rows["grant"], amount=-1, reason=f"Support for {tenant}")
        used(tenant, namespace, starts, 100)
    charging.charge(lambda cluster: {})
    return rows | {"month": closing.month(first, now), "line": Line.objects.get(namespace="vision", resource="cpu")}
