"""A class list of 200 students, from its upload to 200 ready namespaces."""

import time

import urllib3

from benchmarks.rig import stack
from benchmarks.rig.figures import show
from portal.local.site import Site, eventually

STUDENTS, ROUNDS = 200, 3


def _round(site: Site, number: int) -> tuple[float, float]:
    tenant = site.tenant(name=f"Class {number}")
    rows = "".join(f"{n},Sample Student {n},class{number}-{n}@example.edu\r\n" for n in range(STUDENTS))
    fields = {
        "file": ("class.csv", f"Student ID,Name,Email\r\n{rows}".encode()),
        "per": "student",
        "quota": '{"cpu": {"limit": "2"}, "memory": {"limit": "4Gi"}}',
    }
    token = {"Authorization": f"Bearer {site.demo.details['token']}"}
    url, started = f"{site.demo.url}/api/v1/tenants/{tenant}/roster/", time.monotonic()
    made = urllib3.request("POST", url, fields=fields, headers=token, timeout=60).json()  # type: ignore[arg-type]
    answered = time.monotonic()

    def ready() -> int:
        return sum(row["namespace_state"] == "ready" for row in site.call("GET", f"rosters/{made['id']}/")["rows"])

    eventually(lambda: ready() == STUDENTS, seconds=180, pause=0.25)
    return answered - started, time.monotonic() - started


def run() -> None:
    with stack.running() as site:
        site.namespace(site.root)  # the cluster is proved, and every process is warm
        rounds = [_round(site, number) for number in range(1, ROUNDS + 1)]
    show(
        f"{STUDENTS} students, each with a sub-tenant, quota and namespace (the aim is under 15 s)",
        ["Round", "Upload answered, s", "All ready, s"],
        [(number, f"{answered:.1f}", f"{ready:.1f}") for number, (answered, ready) in enumerate(rounds, 1)],
    )
