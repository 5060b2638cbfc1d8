"""A recount of 50,000 pods from an empty ledger, and the observer's memory."""

import threading
import time

import psutil
import redis

from benchmarks.rig import bodies, load, stack
from portal.local.site import eventually
from tenants.quota.ledger import layout

PODS, NAMESPACES = 50_000, 500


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
        with redis.Redis.from_url(site.demo.details["redis_url"]) as store:
            store.flushall()
            # The 35 s in which creates could still be in flight are a wait, not work: let them pass first.
            eventually(lambda: store.hget(layout.prefix("demo") + "meta", "secret"))
            time.sleep(36)
        began, peak, done = time.perf_counter(), 0, threading.Event()
        site.processes.start_again("observer")
        observer = psutil.Process(site.processes.running["observer"].pid)
        seconds = 0.0
        while not done.wait(0.1):
            peak = max(peak, observer.memory_info().rss)
            if not seconds and site.used(group, "pods") == str(PODS):
                seconds = time.perf_counter() - began
                threading.Timer(20, done.set).start()
    print(f"Recount of {PODS:,} bound pods, from the observer's start: {seconds:.1f} s; peak {peak / 2**20:.0f} MB")
