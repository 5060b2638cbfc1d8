"""Leases, money, charts and imports for an organisation in use, in proportion to its size."""

import random
from collections import defaultdict
from datetime import timedelta
from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from tenants.budgets import calendar, charging, closing, grants, rates
from tenants.budgets.models import Grant, Line, Meter, Place, Usage
from tenants.budgets.sightings import size_text
from tenants.clusters.models import Cluster
from tenants.namespaces.models import Namespace, OtherNamespace, Profile, ProfileGrant
from tenants.nodes import holders, occupancy
from tenants.nodes.models import Decision, Holding, Lease, NodeDay
from tenants.org import queries
from tenants.org.access import SYSTEM
from tenants.org.models import Notification, Push, Tenant, User
from tenants.quota import history
from tenants.quota.models import NamespaceSample, UsageSample
from tenants.quota.resources import PODS
from tenants.sources.models import Cause, Connection, Kind, Link, Run
from tenants.sync.ledger import push_ledger
from tenants.sync.topics.budgets.tasks import holders_of

DAY = timedelta(days=1)
Ids = dict[str, object]


def _lend(cluster: Cluster, namespaces: list[Namespace], asker: User, chance: random.Random) -> Ids:
    """Every owned node has a lease that is over, and one that is running, booked or asked for."""
    now, owned = timezone.now(), list(cluster.nodes.exclude(owner=None).order_by("pk"))
    Holding.objects.bulk_create(Holding(node=node, holder_id=node.owner_id, starts_at=now - 99 * DAY) for node in owned)
    made = []
    for number, node in enumerate(owned):
        for first, last in ((-20, -10), (-1, 9) if number % 3 == 0 else (3, 12)):
            starts, ends = now + first * DAY, now + last * DAY
            lease = Lease.objects.create(
                cluster=cluster,
                lender_id=node.owner_id,
                borrower=chance.choice([row.tenant for row in namespaces[:99] if row.tenant_id != node.owner_id]),
                requester=asker,
                reason="Sample lease.",
                names_lender=True,
                starts_at=starts,
                ends_at=ends,
                notice_seconds=3600,
                decision=Decision.REQUESTED if first > 0 and number % 3 == 2 else Decision.APPROVED,
                started_at=starts if first < 0 else None,
                ended_at=ends if last < 0 else None,
            )
            lease.nodes.add(node)
            made.append(lease)
    NodeDay.objects.bulk_create(
        NodeDay(node=node, day=timezone.localdate() - ago * DAY, owner=50_000, guest=6_400, idle=30_000)
        for node in owned
        for ago in range(30)
    )
    running = defaultdict(list)
    for name in cluster.nodes.values_list("name", flat=True):
        for number in range(50):
            where, size = chance.choice(namespaces).name, {"cpu": 1000, "memory": 2**32}
            running[name].append(occupancy.Occupant(f"{name}-{number}", where, f"work-{number}", False, 0, size))
    occupancy.store(cluster.name, running)
    holders.restate(cluster)
    return {"leases": made[1].pk}


def _charge(cluster: Cluster, namespaces: list[Namespace], own: Namespace, chance: random.Random) -> Ids:
    """A closed month, one in review and this one, for every namespace. Three tenants in ten have a grant."""
    now = timezone.now()
    last = (calendar.month_of(now) - DAY).replace(day=1)
    first = (last - DAY).replace(day=1)
    since, until = calendar.start_of(first), calendar.second(now)
    for resource, price in (("cpu", "0.02"), ("memory", "0.005")):
        starts_at = calendar.moment(since)
        rates.set_rate(actor=SYSTEM, cluster=cluster, resource=resource, price_per_hour=price, starts_at=starts_at)
    others = list(Tenant.objects.exclude(parent=None).exclude(pk=own.tenant_id).order_by("pk"))
    terms = {"name": "Sample award", "amount": Decimal(10**7), "starts_on": first, "ends_on": first + 730 * DAY}
    funded = [own.tenant, *chance.sample(others, len(others) * 3 // 10)]
    made = [grants.create_grant(actor=SYSTEM, tenant=tenant, **terms) for tenant in funded]
    Grant.objects.update(created_at=calendar.moment(since))
    meter = Meter.objects.create(cluster=cluster.name, kind=PODS, seen_until=until)
    known = {"meter": meter, "since": since, "redo_from": since}
    places = Place.objects.bulk_create(
        Place(namespace=row.name, path=row.tenant.path, tenant_name=row.tenant.name, **known) for row in namespaces
    )
    size = size_text({"cpu": 2000, "memory": 2**33})
    Usage.objects.bulk_create(
        Usage(place=place, uid=f"{place.pk}-{starts}", name="job", size=size, starts=starts, ends=ends, final=True)
        for place in places
        for starts in range(since, until, 86400 if place.namespace == own.name else 15 * 86400)
        for ends in [min(until, starts + chance.randrange(3600, 86400))]
    )
    closing.close_month(actor=SYSTEM, first_day=first, accept=True)
    charging.charge(holders_of)
    line = Line.objects.filter(namespace=own.name, month=last).earliest("pk")
    return {"grants": made[0].pk, "statements": calendar.month_id(last), "lines": line.pk, "statement-lines": line.pk}


def _sample(cluster: Cluster, own: Namespace, chance: random.Random) -> None:
    """A week's charts. The root's use changes at every step, and a group's about once an hour."""
    now, steps = timezone.now(), 7 * DAY // history.STEP
    for model, owner, every in (
        (UsageSample, {"tenant": queries.root()}, 1),
        (UsageSample, {"tenant": own.tenant}, 12),
        (NamespaceSample, {"namespace": own}, 12),
    ):
        model.objects.bulk_create(
            model(cluster=cluster, at=now - ago * history.STEP, used={"cpu": chance.randrange(1, 64) * 1000}, **owner)
            for ago in range(steps, 0, -every)
        )


def _mirror(cluster: Cluster, namespaces: list[Namespace]) -> Ids:
    """A quarter of the namespaces are GitLab's projects, and a tenth have a profile."""
    root, url = queries.root(), "https://gitlab.example.edu"
    group = Connection.objects.create(url=url, group_id=1, group_path="sample", tenant=root, enabled=True, due_at=None)
    Link.objects.bulk_create(
        Link(connection=group, url=url, kind=Kind.PROJECT, gitlab_id=row.pk, path=f"sample/{row.name}", namespace=row)
        for row in namespaces[::4]
    )
    Run.objects.bulk_create(Run(connection=group, cause=Cause.FULL, started_at=timezone.now()) for _ in range(50))
    profile = Profile.objects.create(name="Sample profile")
    granted = ProfileGrant.objects.create(profile=profile, tenant=root)
    Namespace.objects.filter(pk__in=[row.pk for row in namespaces[::10]]).update(profile=profile)
    OtherNamespace.objects.bulk_create(
        OtherNamespace(cluster=cluster, name=f"other-{number}", was_ours=False)
        for number in range(len(namespaces) // 50)
    )
    return {"gitlab": group.pk, "gitlab-connections": group.pk, "profiles": profile.pk, "profile-grants": granted.pk}


def add(cluster: Cluster, own: Namespace, readers: list[User]) -> Ids:
    """Gives ids by route, of rows that the people of the namespace `own` can see."""
    namespaces, chance = list(cluster.namespaces.select_related("tenant").order_by("pk")), random.Random(2)
    with transaction.atomic():
        ids = _lend(cluster, namespaces, User.objects.earliest("pk"), chance) | _mirror(cluster, namespaces)
        _sample(cluster, own, chance)
        Notification.objects.bulk_create(
            Notification(user=user, event=f"sample-{number}", title="Sample news", link="/", mail_due_at=None)
            for user in User.objects.all()
            for number in range(40 if user in readers else 2)
        )
    ids |= _charge(cluster, namespaces, own, chance)
    push_ledger(cluster)
    Push.objects.all().delete()  # as the worker does once it has pushed
    return ids
