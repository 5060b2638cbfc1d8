"""Every page and every API read, as an operator and as a student, at both standard sizes.

`ROUTES=REGEX` narrows it to those that match, such as `operator /namespaces/`.
"""

import logging
import os
import re
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from django.db import connections
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver

from benchmarks.rig import figures, stack
from portal.operations.memory import settle_after

SAMPLES, TARGET_MS, WORST = 15, 15, 12
# Sign-in, and files that hold a whole organisation or month.
NOT_PAGES = "^/accounts|/schema/|/docs/|export|/statements/.*/(csv|xlsx|file|print)/"
Key = tuple[str, str]  # who asks, and the route


class Read(NamedTuple):
    """One caller's GET of one address, with the database that it is about."""

    database: Any
    get: Callable[[], Any]

    def __call__(self) -> Any:
        connections["default"] = self.database
        return self.get()


def addresses(ids: dict[str, object], cluster: str) -> Iterator[str]:
    """Every route whose parameters can be filled from these rows. One that refuses a GET is passed over later."""

    def walk(patterns: Any, stem: str) -> Iterator[str]:
        for entry in patterns:
            route = stem + str(entry.pattern)
            yield from walk(entry.url_patterns, route) if hasattr(entry, "url_patterns") else [route]

    for route in walk(get_resolver().url_patterns, "/"):
        route = re.sub(r"<\w+:cluster>", cluster, route)
        route = re.sub(r"([\w-]+)/<[\w:]+>", lambda part: f"{part[1]}/{ids.get(part[1], '<>')}", route)
        if re.fullmatch(r"[\w/-]+/|/", route) and not re.search(NOT_PAGES, route):
            yield route


def prepare(size: str) -> dict[Key, Read]:
    """Fill a database of its own, so that the sizes can take turns."""
    from benchmarks.rig import organisation, topics
    from tenants.org import queries
    from tenants.org.access import Actor
    from tenants.org.actions.tokens import create_token

    migrated = connections["default"]
    with migrated.cursor() as cursor:
        cursor.execute(f'CREATE DATABASE "{size}" TEMPLATE {migrated.settings_dict["NAME"]}')
    connections["default"] = database = migrated.copy()
    database.settings_dict["NAME"] = size
    cluster = organisation.plant(size)
    operator, student, namespace, ids = organisation.bring_to_life(cluster)
    ids |= topics.add(cluster, namespace, [operator, student])
    with database.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")  # as autovacuum would within a minute
    role = student.memberships.get().pk
    ids |= {"namespaces": namespace.pk, "people": student.pk, "roles": role, "memberships": role}
    ids |= {"clusters": cluster.pk, "scheduling": cluster.pk}
    reads = {}
    for who, user, tenant in (("operator", operator, queries.root()), ("student", student, namespace.tenant)):
        token, secret = create_token(actor=Actor(user), name="bench")
        browser = Client(headers={"host": "localhost"})
        browser.force_login(user)
        script = Client(headers={"host": "localhost", "authorization": f"Bearer {secret}"})
        for address in addresses(ids | {"tenants": tenant.pk, "tokens": token.pk}, size):
            client = script if address.startswith("/api/") else browser
            route = re.sub(rf"/(\d+|{size})(?=/)", "/*", address)
            reads[who, route] = Read(database, partial(client.get, address))
    connections["default"] = migrated
    return reads


def measure(*reads: Read) -> list[tuple[float, int]]:
    """The median milliseconds and the queries of each, taking turns."""
    queries, times = [], [[] for _ in reads]
    for read in reads:
        with CaptureQueriesContext(read.database) as sent:
            read()
        queries.append(len(sent))
    for _ in range(SAMPLES):
        for read, taken in zip(reads, times, strict=True):
            started = time.perf_counter()
            read()
            taken.append((time.perf_counter() - started) * 1000)
    return list(zip(map(statistics.median, times), queries, strict=True))


def run() -> None:
    small, large = {}, {}
    with stack.in_process():
        logging.getLogger("django.request").setLevel(logging.CRITICAL)  # many refuse a student, or need a cluster
        campus, ten = prepare("campus"), prepare("ten-campuses")
        settle_after("portal.urls")  # as the web process does
        for key in campus:
            chosen = re.search(os.environ.get("ROUTES", ""), " ".join(key))
            if chosen and campus[key]().status_code == ten[key]().status_code == 200:
                small[key], large[key] = measure(campus[key], ten[key])
    both = list(small)
    growth = {key: large[key][0] / small[key][0] for key in both}

    def rows(keys: list[Key]) -> list[list[object]]:
        return [
            [*key, f"{small[key][0]:.1f}", small[key][1], f"{large[key][0]:.1f}", f"{growth[key]:.1f}×"] for key in keys
        ]

    headings = ["As", "Route", "Campus, ms", "Queries", "Ten campuses, ms", "Growth"]
    figures.show("Slowest at campus size", headings, rows(sorted(both, key=lambda key: -small[key][0])[:WORST]))
    figures.show("Slowest at ten campuses", headings, rows(sorted(both, key=lambda key: -large[key][0])[:WORST]))
    figures.show("Most growth", headings, rows(sorted(both, key=lambda key: -growth[key])[:WORST]))
    print(
        f"{len(both)} routes by caller; medians of {SAMPLES}, through Django's whole stack without the network.\n"
        f"Campus: median {statistics.median(small[key][0] for key in both):.1f} ms; "
        f"{sum(small[key][0] <= TARGET_MS for key in both)} within {TARGET_MS} ms; "
        f"at most {max(small[key][1] for key in both)} queries.\n"
        f"Ten campuses: median growth {statistics.median(growth.values()):.2f}×; "
        f"{sum(ratio <= 1.5 for ratio in growth.values())} within 1.5×."
    )
