"""Every page and every API read, as an operator and as a student, at both standard sizes."""

import re
import statistics
import time
from collections.abc import Iterator
from typing import Any

from benchmarks.rig import figures, stack

SAMPLES, TARGET_MS, WORST = 15, 15, 12


def addresses(ids: dict[str, object]) -> Iterator[str]:
    """Every route whose parameters can be filled from these rows. One that refuses a GET is passed over later."""
    from django.urls import get_resolver

    def walk(patterns: Any, stem: str) -> Iterator[str]:
        for entry in patterns:
            route = stem + str(entry.pattern)
            yield from walk(entry.url_patterns, route) if hasattr(entry, "url_patterns") else [route]

    for route in walk(get_resolver().url_patterns, "/"):
        route = re.sub(r"<\w+:cluster>", str(ids["clusters"]), route)
        route = re.sub(r"(\w+)/<[\w:]+>", lambda part: f"{part[1]}/{ids.get(part[1], '<>')}", route)
        if re.fullmatch(r"[\w/-]+/|/", route) and not re.search("^/accounts|/schema/|/docs/|export", route):
            yield route


def measure(size: str) -> dict[tuple[str, str], tuple[float, int]]:
    """Milliseconds and queries, by who asks and the route."""
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from benchmarks.rig import organisation
    from tenants.org import queries
    from tenants.org.access import Actor
    from tenants.org.actions.tokens import create_token

    cluster = organisation.plant(size)
    operator, student, namespace, rows = organisation.bring_to_life(cluster)
    found = {}
    for who, user, tenant in (("operator", operator, queries.root()), ("student", student, namespace.tenant)):
        client = Client(headers={"host": "localhost"})
        client.force_login(user)
        token = {"authorization": f"Bearer {create_token(actor=Actor(user), name='bench')[1]}"}
        ids = rows | {"tenants": tenant.pk, "namespaces": namespace.pk, "clusters": cluster.name, "people": student.pk}
        for address in addresses(ids):
            headers = token if address.startswith("/api/") else {}
            if client.get(address, headers=headers).status_code != 200:
                continue
            with CaptureQueriesContext(connection) as sent:
                client.get(address, headers=headers)
            queries_sent, times = len(sent), []
            for _ in range(SAMPLES):
                started = time.perf_counter()
                client.get(address, headers=headers)
                times.append((time.perf_counter() - started) * 1000)
            found[who, re.sub(rf"/(\d+|{cluster})/", "/*/", address)] = statistics.median(times), queries_sent
    return found


def run() -> None:
    with stack.in_process():
        small, large = measure("campus"), measure("ten-campuses")
    both = [key for key in small if key in large]
    growth = {key: large[key][0] / small[key][0] for key in both}

    def rows(keys: list[tuple[str, str]]) -> list[list[object]]:
        return [
            [*key, f"{small[key][0]:.1f}", small[key][1], f"{large[key][0]:.1f}", f"{growth[key]:.1f}×"] for key in keys
        ]

    headings = ["As", "Route", "Campus, ms", "Queries", "Ten campuses, ms", "Growth"]
    figures.show("Slowest at campus size", headings, rows(sorted(both, key=lambda key: -small[key][0])[:WORST]))
    figures.show("Slowest at ten campuses", headings, rows(sorted(both, key=lambda key: -large[key][0])[:WORST]))
    print(
        f"{len(both)} routes by caller; medians of {SAMPLES}, through Django's whole stack without the network.\n"
        f"Campus: median {statistics.median(small[key][0] for key in both):.1f} ms; "
        f"{sum(small[key][0] <= TARGET_MS for key in both)} within {TARGET_MS} ms; "
        f"at most {max(small[key][1] for key in both)} queries.\n"
        f"Ten campuses: median growth {statistics.median(growth.values()):.2f}×; "
        f"{sum(ratio <= 1.5 for ratio in growth.values())} within 1.5×."
    )
