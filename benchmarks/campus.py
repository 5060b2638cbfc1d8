"""A running campus: how soon each change takes effect, also during a bulk import, and what idling costs."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.rig import figures, stack
from portal.local.seed.workloads import pod
from portal.local.site import Site, eventually
from tenants.clusters import adapter

SAMPLES, IDLE_SECONDS = 30, 30
SERVICES = ("web", "admission", "worker", "beat", "observer")


def latencies(site: Site) -> dict[str, list[float]]:
    group = site.tenant(site.tenant(site.tenant()), cpu=1)
    name = site.namespace(group)

    def raise_limit(cpu: int) -> None:
        site.call("PATCH", f"tenants/{group}/quota/demo/", {"cpu": {"limit": cpu}})
        eventually(lambda: not site.refusal(pod(name, "big", str(cpu), schedulerName="none")), pause=0.01)

    def free_room(cpu: int) -> None:
        site.admin.delete(adapter.POD, "big", name)
        eventually(lambda: not site.refusal(pod(name, "next", str(cpu)), dryRun="All"), pause=0.01)

    found: dict[str, list[float]] = {
        "A namespace to ready": [],
        "A new limit to enforced": [],
        "A deleted pod to free room": [],
    }
    for cpu in range(2, 2 + SAMPLES):
        steps = (lambda: site.namespace(group), lambda: raise_limit(cpu), lambda: free_room(cpu))  # noqa: B023
        for taken, step in zip(found.values(), steps, strict=True):
            taken.append(figures.timed(step))
    return found


def during_import(site: Site) -> dict[str, list[float]]:
    """While one client adds tenants, each with a quota, a member and a namespace, as fast as it can."""
    done, faculty = threading.Event(), site.tenant()

    def keep_importing() -> None:
        for number in range(5000):
            if done.is_set():
                return
            tenant = site.tenant(site.tenant(faculty) if number % 10 == 0 else faculty)
            site.call("PATCH", f"tenants/{tenant}/quota/demo/", {"cpu": {"limit": 4}})
            site.call(
                "POST", "memberships/", {"tenant": tenant, "email": f"new-{number}@example.edu", "role": "member"}
            )
            site.ask_namespace(tenant)

    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(keep_importing)
        try:
            return latencies(site)
        finally:
            done.set()
            importing.result()


def settle(site: Site) -> None:
    def is_settled() -> bool:
        health = site.call("GET", "health/")
        return not health["lag_seconds"] and not health["clusters"][0]["behind"]

    eventually(is_settled, 1800, pause=0.25)


def role_change(site: Site) -> None:
    site.call("POST", "memberships/", {"tenant": site.root, "email": "auditor@example.edu", "role": "viewer"})
    settle(site)


def idle(site: Site) -> str:
    """Each service's share of a core, and the writes that the cluster took to the kinds that Tenure keeps."""
    kinds = (adapter.NAMESPACE, adapter.ROLE_BINDING, adapter.TENANT_REPORT, adapter.VALIDATING_WEBHOOKS, adapter.NODE)

    def versions() -> set[tuple[str, str]]:
        return {
            (o["metadata"]["uid"], o["metadata"]["resourceVersion"]) for kind in kinds for o in site.admin.all(kind)
        }

    def spent() -> dict[str, float]:
        tops = {name: psutil.Process(site.processes.running[name].pid) for name in SERVICES}
        return {name: sum(sum(p.cpu_times()[:2]) for p in (top, *top.children(True))) for name, top in tops.items()}

    def reports_are_written() -> bool:
        before = versions()
        time.sleep(12)
        return versions() == before

    eventually(reports_are_written, 3600)
    objects, before = versions(), spent()
    time.sleep(IDLE_SECONDS)
    after = spent()
    shares, writes = {name: (after[name] - before[name]) / IDLE_SECONDS for name in SERVICES}, len(versions() - objects)
    each = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
    return f"{writes} writes, {sum(shares.values()):.1%} of a core ({each})"


def idle_with_no_pods() -> None:
    with stack.running() as site:
        site.namespace(site.tenant(cpu=1))
        print(f"Idle with no pods: {idle(site)}")


def run() -> None:
    size = os.environ.get("SIZE", "campus")
    with stack.running(size) as site:
        settle(site)
        spread = figures.timed(lambda: role_change(site))
        quiet, busy = latencies(site), during_import(site)
        figures.show(
            f"{size}: 95th percentile of {SAMPLES}, from the call to the effect in the cluster",
            ["What", "Quiet", "During a bulk import"],
            [[what, *(f"{figures.percentile(each[what], 95):.2f} s" for each in (quiet, busy))] for what in quiet],
        )
        print(f"A role change at the root, in every namespace: {spread:.1f} s", flush=True)
        print(f"Idle, with its pods being metered: {idle(site)}", flush=True)
    idle_with_no_pods()
