"""A recount of 50,000 pods from an empty ledger, beside only listing them, and the observer's memory."""

import statistics
import threading
import time

import psutil
import redis

from benchmarks.rig import bodies, figures, load, stack
from portal.local.site import Site, eventually
from tenants.clusters import adapter
from tenants.quota.ledger import layout

PODS, NAMESPACES, ROUNDS = 50_000, 500, 3


def recount(site: Site, group: int) -> tuple[float, int]:
    """The seconds from the observer's start, and its peak memory until it has been running for a while longer."""
    with redis.Redis.from_url(site.demo.details["redis_url"]) as store:
        store.flushall()
        meta = layout.prefix("demo") + "meta"
        eventually(lambda: store.hget(meta, "secret"))
        store.hset(meta, "lost_at", "0")  # the 35 s in which creates could be in flight are a wait, not work
        began, seconds, peak, done = time.perf_counter(), 0.0, 0, threading.Event()
        site.processes.start_again("observer")
        observer = psutil.Process(site.processes.running["observer"].pid)
        while not done.wait(0.1):
            peak = max(peak, observer.memory_info().rss)
            if not seconds and store.hget(meta, "counted:pods"):
                seconds = time.perf_counter() - began
                threading.Timer(20, done.set).start()
    if site.used(group, "pods") != str(PODS):
        raise RuntimeError("the count is wrong")
    site.processes.stop("observer")
    return seconds, peak


def only_list(site: Site) -> None:
    """Reads the same pages, and does nothing with them."""
    for _ in site.admin.pages(adapter.POD):
        pass


def run() -> None:
    with stack.running() as site:
        group = site.tenant(site.tenant(site.tenant()), pods=PODS)
        asked = [site.ask_namespace(group) for _ in range(NAMESPACES)]
        names = [site.in_state(namespace, seconds=300)["name"] for namespace in asked]
        # They would spend both cores on the pods, and have no part in a recount.
        site.processes.stop("kube-scheduler", "nodes", "kube-controller-manager")
        pods = [bodies.pod(names[number % NAMESPACES], number) for number in range(PODS)]
        for number, pod in enumerate(pods):
            pod["metadata"] = {key: pod["metadata"][key] for key in ("name", "namespace", "labels")}
            pod["spec"]["nodeName"] = f"cpu-{number % 4 + 1}"
        load.create_pods(site.demo.cluster, pods, 32)
        del pods

        site.processes.stop("observer")
        rounds = [(*recount(site, group), figures.timed(lambda: only_list(site))) for _ in range(ROUNDS)]
    counts, peaks, lists = zip(*rounds, strict=True)
    print(
        f"Recount of {PODS:,} bound pods, from the observer's start: {statistics.median(counts):.1f} s "
        f"(from {min(counts):.1f} to {max(counts):.1f}), which is {figures.median_ratio(counts, lists):.2f}× the "
        f"{statistics.median(lists):.1f} s of only listing them; peak {max(peaks) / 2**20:.0f} MB"
    )
