"""Charging and closing a month of a million usage records, and keeping up with a running campus."""

import operator
import os
import random
import resource
import time
from collections.abc import Callable
from datetime import timedelta

import psutil

from benchmarks.rig import stack
from benchmarks.rig.figures import show

SCALE = 10 if os.environ.get("SIZE") == "ten-campuses" else 1
TENANTS, NAMESPACES, FUNDED, NODES, RUNNING = (SCALE * number for number in (1000, 2000, 300, 100, 5000))
RECORDS, CHUNK, STEADY_MINUTES = 1_000_000, 10_000, 60


def _campus(first, chance):
    """Gives the places, and who held the nodes. A fifth of the payers split their costs."""
    from django.conf import settings
    from django.db import transaction

    from tenants.budgets import calendar, grants, rates, splits
    from tenants.budgets.models import Grant, Meter, Place
    from tenants.clusters import certificates
    from tenants.clusters.actions import register_cluster
    from tenants.namespaces.models import Namespace
    from tenants.org import queries
    from tenants.org.access import SYSTEM
    from tenants.org.actions import tree

    since, middle = (calendar.moment(calendar.start_of(first + timedelta(days=days))) for days in (0, 14))
    with transaction.atomic():
        ca = certificates.authority(settings.TENURE_TLS_DIR)
        cluster = register_cluster(actor=SYSTEM, name="main", server="https://127.0.0.1:1", ca=ca, token="unused")
        tenants = [queries.root()]
        for number in range(1, TENANTS):
            tenants.append(tree.insert(tenants[(number - 1) // 10], f"Group {number}"))
        priced = [("cpu", "0.02", since), ("memory", "0.005", since), ("nvidia.com/gpu", "1", since)]
        for name, price, starts_at in [*priced, ("cpu", "0.025", middle)]:
            rates.set_rate(actor=SYSTEM, cluster=cluster, resource=name, price_per_hour=price, starts_at=starts_at)
        terms = {"name": "Award", "amount": 10**7, "starts_on": first, "ends_on": first + timedelta(days=365)}
        for number, tenant in enumerate(tenants[1 : FUNDED + 1]):
            made = [grants.create_grant(actor=SYSTEM, tenant=tenant, **terms) for _ in range(1 if number % 5 else 2)]
            if made[1:]:
                splits.set_split(
                    actor=SYSTEM, tenant=tenant, shares=[(made[0].pk, 70), (made[1].pk, 30)], starts_at=middle
                )
        Grant.objects.update(created_at=since)
        spaces = Namespace.objects.bulk_create(
            Namespace(tenant=chance.choice(tenants), cluster=cluster, name=f"space-{n}", created_at=since)
            for n in range(NAMESPACES)
        )
        meter = Meter.objects.create(cluster="main", kind="pods", seen_until=int(time.time()))
        start = calendar.second(since)
        places = Place.objects.bulk_create(
            Place(
                meter=meter,
                namespace=n.name,
                path=n.tenant.path,
                tenant_name=n.tenant.name,
                since=start,
                redo_from=start,
            )
            for n in spaces
        )
    return places, {f"node-{n}": [[start, calendar.FOREVER, tenants[1 + n % 10].pk]] for n in range(NODES // 5)}


def _size(chance):
    gpus = ",nvidia.com/gpu=1" if chance.random() < 0.1 else ""
    return f"cpu={chance.randint(1, 32) * 250},memory={chance.randint(1, 64) * 2**28}{gpus}"


def _fill(places, starts, ends, chance):
    """Pods of 10 s to 3 days, an hour at the median. Gives the core-hours that they add up to."""
    from django.db import connection

    from tenants.budgets.sightings import parse_size

    columns, core_hours = "place_id, uid, name, node, guest, size, starts, ends, final", 0.0
    for done in range(0, RECORDS, CHUNK):
        rows = []
        for number in range(done, done + CHUNK):
            began, size = starts + (ends - starts) * number // RECORDS, _size(chance)
            ended = min(ends, began + int(min(3 * 86400, 10 + chance.lognormvariate(8.2, 1.5))))
            node, guest = f"node-{chance.randrange(NODES)}", chance.random() < 0.05
            rows.append(
                (chance.choice(places).pk, f"{number:036}", f"job-{number}", node, guest, size, began, ended, True)
            )
            core_hours += parse_size(size)[0][1] * (ended - began) / 3_600_000
        with connection.cursor() as cursor, cursor.copy(f"COPY budgets_usage ({columns}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    return core_hours


def _cpu():
    """Seconds so far: this process's, and those of the PostgreSQL process that serves it."""
    from django.db import connection

    return time.process_time(), sum(psutil.Process(connection.connection.info.backend_pid).cpu_times()[:2])


def measure() -> None:
    from django.db import connection
    from django.db.models import Sum
    from django.utils import timezone

    from tenants.budgets import calendar, charging, closing, exports
    from tenants.budgets.models import Grant, Line
    from tenants.budgets.statements import Statement
    from tenants.org.access import SYSTEM

    chance, this_month = random.Random(1), calendar.month_of(timezone.now())
    first = (this_month - calendar.DAY).replace(day=1)
    places, holders = _campus(first, chance)
    core_hours = _fill(places, calendar.start_of(first), calendar.start_of(this_month), chance)
    rows = []

    def timed(name: str, *steps: Callable[[], object]) -> None:
        wall, before = time.perf_counter(), _cpu()
        for step in steps:
            step()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        seconds = time.perf_counter() - wall, *map(operator.sub, _cpu(), before)
        rows.append((name, *(f"{each:.1f}" for each in seconds), f"{peak:.0f}"))

    def charge() -> None:
        charging.charge(lambda cluster: holders)

    timed("Charge the month", charge)
    timed(
        "Close it, which prices it again",
        lambda: closing.close_month(actor=SYSTEM, first_day=first, accept=True),
        charge,
    )
    statement = Statement.of(SYSTEM, calendar.month_id(first), timezone.now())
    charged = Line.objects.filter(resource="cpu", position=0).aggregate(hours=Sum("hours"))["hours"]
    assert statement.month.state == "closed"
    assert abs(charged - core_hours) < 0.01, (charged, core_hours)
    assert statement.totals().grants == Grant.objects.aggregate(spent=Sum("spent"))["spent"]
    lines = f"{statement.lines.count():,} lines"
    timed(f"Export {lines} as CSV", lambda: exports.as_csv(statement))
    timed(f"Export {lines} as XLSX", lambda: exports.as_xlsx(statement))

    title = f"{RECORDS:,} usage records in {NAMESPACES:,} namespaces, on {connection.display_name}"
    show(title, ["Step", "Seconds", "CPU, Tenure", "CPU, PostgreSQL", "Peak memory so far, MB"], rows)
    steady(places, holders, chance)


def _pod(number, namespace, chance):
    requests = {"cpu": f"{chance.randint(1, 32) * 250}m", "memory": f"{chance.randint(1, 64) * 256}Mi"}
    identity = {"uid": f"live-{number}", "name": f"pod-{number}", "namespace": namespace}
    return {
        "metadata": identity | {"creationTimestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())},
        "spec": {
            "nodeName": f"node-{chance.randrange(NODES)}",
            "containers": [{"name": "main", "resources": {"requests": requests}}],
        },
    }


def steady(places, holders, chance) -> None:
    """What the observer and a worker do for running pods, each step as often as they do it, on a clock that skips."""
    import time_machine
    from django.db import connection
    from django.db.models import Sum

    from tenants.budgets import calendar, charging
    from tenants.budgets.models import Grant, Line, Place
    from tenants.sync.topics.budgets import tap, tasks

    spent: dict[str, list[float]] = {}

    def timed(name: str, step: Callable[[], object], times: int = 1) -> None:
        before = _cpu()
        for _ in range(times):
            step()
        spent[name] = list(map(operator.add, spent.get(name, (0, 0)), map(operator.sub, _cpu(), before)))

    def charge() -> None:
        charging.charge(lambda cluster: holders)

    def flush(seconds: float = tap.FLUSH_SECONDS) -> None:
        clock.shift(seconds)
        for meter in meters:
            meter.flush()

    noon = calendar.start_of(calendar.day_of(int(time.time())) + calendar.DAY) + 12 * 3600
    with time_machine.travel(noon, tick=False) as clock:
        meters = pods, _ = [tap.MeterTap("main", kind) for kind in ("pods", "persistentvolumeclaims")]
        for meter in meters:
            meter.list_began()
            meter.list_ended()
        for number in range(RUNNING):
            pods.saw(_pod(number, chance.choice(places).namespace, chance), deleted=False)
        timed("Record them", flush)
        flush()
        timed("Price them all from their records", charge)
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")
        once, spent, pause = spent, {}, tasks.REST_SECONDS[1]
        for _ in range(STEADY_MINUTES * 60 // pause):
            timed("Metering", lambda: flush(pause / 4), 4)  # a quiet observer's steps come every 8 s
            timed("Looking for changes", charging.has_changes, pause // 5)
            timed("Charging", charge)
        booked = Grant.objects.aggregate(spent=Sum("spent"))["spent"]
        Place.objects.all().redo(noon)
        charge()
        assert booked == Line.objects.exclude(grant=None).aggregate(amount=Sum("amount"))["amount"]
    spent["All three"] = [sum(column) for column in zip(*spent.values(), strict=True)]
    rows = [[name, *(f"{seconds:.2f} s" for seconds in cpu)] for name, cpu in once.items()]
    rows += [[name, *(f"{seconds / STEADY_MINUTES / 60:.2%}" for seconds in cpu)] for name, cpu in spent.items()]
    title = f"{RUNNING:,} running pods: CPU time at their start, and share of a core over {STEADY_MINUTES} minutes"
    show(title, ["Step", "Tenure", "PostgreSQL"], rows)


def run() -> None:
    with stack.in_process():
        measure()
