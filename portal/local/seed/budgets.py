"""The sample university's rates, grants and months of spending, all made up."""

import math
import random
from collections import Counter
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils import timezone

from portal.local.seed.university import GIB, NAMESPACES, Work
from tenants.budgets import calendar, charging, closing, grants, prices, rates, seals, splits
from tenants.budgets.calendar import DAY
from tenants.budgets.models import Entry, Grant, Kind, Meter, Usage
from tenants.budgets.sightings import size_text
from tenants.clusters.models import Cluster
from tenants.org.access import SYSTEM
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.quota.resources import GPU, PODS
from tenants.sync.topics.budgets.tasks import holders_of

MONTHS = 4  # before this one. The last of them is left in review.
PRICES = {"cpu": "0.02", "memory": "0.005", GPU: "1.00", "requests.storage": "0.0001"}


def _size(work: Work) -> dict[str, int]:
    return {"cpu": work.cpu * 1000, "memory": work.memory_gib * GIB, GPU: work.gpus}


def _jobs(work: Work, phase: int, first: date, now: int, chance: random.Random) -> Iterator[tuple[int, int]]:
    for number, day in enumerate(calendar.days(first, calendar.day_of(now))):
        busy = (0.68 + 0.25 * math.sin(number / 9 + phase)) * (0.55 if day.weekday() > 4 else 1)
        for _ in range(work.pods):
            starts = calendar.start_of(day) + chance.randrange(3 * 3600)
            if (ends := min(now, starts + int(24 * 3600 * busy * chance.uniform(0.75, 1.1)))) > starts:
                yield starts, ends


def _invent_use(cluster: Cluster, tenants: dict[str, Tenant], first: date) -> Counter[str]:
    """Gives roughly what it cost each tenant, so that grants can be sized to tell their stories."""
    now, since, chance = calendar.second(timezone.now()), calendar.start_of(first), random.Random(1)
    meter, _ = Meter.objects.get_or_create(cluster=cluster.name, kind=PODS, defaults={"seen_until": now})
    records, costs = [], Counter[str]()
    for phase, (name, work) in enumerate(NAMESPACES.items()):
        known = {"tenant_name": work.tenant, "since": since}
        place, _ = meter.places.update_or_create(namespace=name, path=tenants[work.tenant].path, defaults=known)
        for number, (starts, ends) in enumerate(_jobs(work, phase, first, now, chance)):
            job = {"uid": f"sample-{name}-{number}", "name": f"sample-job-{number}", "size": size_text(_size(work))}
            records.append(Usage(place=place, starts=starts, ends=ends, final=True, **job))
            for resource, amount in _size(work).items():
                costs[work.tenant] += prices.cost(resource, Decimal(PRICES[resource]), amount * (ends - starts))
    Usage.objects.bulk_create(records)
    meter.places.all().redo(since)
    meter.gaps.create(starts=now - 20 * 86400, ends=now - 20 * 86400 + 540, lost=1)
    return Counter({tenant: cents // 100 for tenant, cents in costs.items()})


def _fund(tenants: dict[str, Tenant], costs: Counter[str], first: date) -> None:
    def grant(tenant: str, name: str, amount: float, days_left: int = 240, **more: Any) -> Grant:
        terms: dict[str, Any] = {
            "starts_on": first,
            "ends_on": calendar.day_of(timezone.now()) + days_left * DAY,
        } | more
        terms.setdefault("reference", f"SAMPLE-{1001 + Grant.objects.count()}")
        terms.setdefault("funder", "Sample Research Council")
        return grants.create_grant(
            actor=SYSTEM, tenant=tenants[tenant], name=name, amount=round(int(amount), -2), **terms
        )

    physics = grant("Physics", "Physics core computing", 3.2 * (costs["Astrophysics"] + costs["Quantum Optics"]))
    grant("Astrophysics", "Sky survey share", 2.9 * costs["Astrophysics"], source=physics, reference="")
    grant("Vision Lab", "Learning to see", 1.5 * costs["Vision Lab"], 180)
    atlas = grant("Genomics", "Population atlas", 2.4 * costs["Genomics"], funder="Sample Health Trust")
    rare = grant("Genomics", "Rare variants", 0.36 * costs["Genomics"], 25, funder="Sample Foundation")
    splits.set_split(
        actor=SYSTEM,
        tenant=tenants["Genomics"],
        shares=[(atlas.pk, 70), (rare.pk, 30)],
        fallback="Biology overheads",
        starts_at=calendar.moment(calendar.start_of(first)),
    )
    grant("Protein Folding", "Structure prediction", 3.4 * costs["Protein Folding"])
    grant("Protein Folding", "GPU equipment", 60_000, hardware_only=True, funder="Sample Foundation")
    grant("Chemistry", "Catalyst screening", costs["Chemistry"] - 60, 90)  # it has just run out
    grant(
        "Engineering",
        "Faculty compute",
        3.1 * (costs["Robotics"] + costs["Fluid Dynamics"]),
        funder="Sample University",
    )
    # As if they had been entered on their first day. Nothing but sample data reaches behind the journal like this.
    Grant.objects.update(created_at=calendar.moment(calendar.start_of(first)))
    with seals.lifted():
        Entry._base_manager.filter(kind__in=(Kind.AWARD, Kind.ALLOCATION)).update(day=first)


@transaction.atomic
def plant(cluster: Cluster) -> None:
    lock_tree()
    months = [calendar.month_of(timezone.now())]
    for _ in range(MONTHS):
        months.insert(0, (months[0] - DAY).replace(day=1))
    # The later rate comes first: sample pods are running, and a rate that has priced them could not be cut short.
    dated = [(GPU, "1.10", months[-2]), *((resource, price, months[0]) for resource, price in PRICES.items())]
    for resource, price, month in dated:
        starts_at = calendar.moment(calendar.start_of(month))
        rates.set_rate(actor=SYSTEM, cluster=cluster, resource=resource, price_per_hour=price, starts_at=starts_at)
    tenants = {tenant.name: tenant for tenant in Tenant.objects.all()}
    _fund(tenants, _invent_use(cluster, tenants, months[0]), months[0])
    for month in months[:-2]:
        closing.close_month(actor=SYSTEM, first_day=month, accept=True)
    charging.charge(holders_of)
