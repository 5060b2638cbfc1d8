"""Pods a second through a real API server: no quota, a native ResourceQuota, and Tenure four levels deep."""

import base64
import random
import statistics
import time
from collections import defaultdict

from benchmarks.rig import figures, load, stack
from portal.local.processes import LOOPBACK, SOURCE, free_port, listening, python
from portal.local.seed.workloads import pod
from portal.local.site import Site, eventually
from tenants.clusters import adapter, certificates

NAMESPACES, CLIENTS, ROUNDS = 20, 32, 9
QUOTA = adapter.Kind("v1", "ResourceQuota", "resourcequotas")
LIMITS = {"cpu": "100000", "memory": "100Ti", "pods": "1000000"}
NONE, NATIVE, TENURE, HOLDER = "no quota", "native ResourceQuota", "Tenure, 4 levels", "Tenure, a node's holder"
YES = "a webhook that always says yes"


def plain_namespaces(site: Site, stem: str, quota: bool) -> list[str]:
    """With the Pod Security level and default requests that Tenure's have, so that only the quota differs."""
    names = [f"{stem}-{number}" for number in range(NAMESPACES)]
    security = {f"pod-security.kubernetes.io/{use}": "baseline" for use in ("enforce", "warn")}
    defaults = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "100m", "memory": "128Mi"}}]}
    for name in names:
        inside = {"metadata": {"name": "bench", "namespace": name}}
        site.admin.create(adapter.NAMESPACE, {"metadata": {"name": name, "labels": security}})
        site.admin.create(adapter.LIMIT_RANGE, inside | {"spec": defaults})
        if quota:
            site.admin.create(QUOTA, inside | {"spec": {"hard": LIMITS}})
    for name in names:
        eventually(lambda: not site.refusal(pod(name, "ready", "10m"), dryRun="All"))  # noqa: B023
    return names


def behind_a_yes(site: Site) -> list[str]:
    names, port, cluster = plain_namespaces(site, "yes", quota=False), free_port(), site.demo.cluster
    certificate, key = certificates.server_files(cluster.directory, LOOPBACK)
    flags = "--interface=asginl", "--loop=uvloop", f"--ssl-certificate={certificate}", f"--ssl-keyfile={key}"
    site.processes.start(
        "yes", python("granian", f"--port={port}", *flags, "benchmarks.rig.yes:application"), cwd=SOURCE
    )
    eventually(lambda: listening(port))
    hook = {
        "name": "yes.bench.invalid",
        "clientConfig": {
            "url": f"https://{LOOPBACK}:{port}/",
            "caBundle": base64.b64encode(cluster.ca.encode()).decode(),
        },
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "namespaceSelector": {
            "matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": names}]
        },
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    site.admin.create(adapter.VALIDATING_WEBHOOKS, {"metadata": {"name": "yes"}, "webhooks": [hook]})
    return names


def tenure_namespaces(site: Site, holds_a_node: bool) -> list[str]:
    group = site.tenant(site.tenant(site.tenant(**LIMITS), **LIMITS), **LIMITS)
    if holds_a_node:
        site.call("PATCH", f"nodes/{site.call('GET', 'nodes/')['results'][0]['id']}/", {"owner": group})
    return [site.namespace(group) for _ in range(NAMESPACES)]


def run() -> None:
    chance = random.Random(1)
    with stack.running() as site:
        site.set_quota(site.root, {resource: {"limit": limit} for resource, limit in LIMITS.items()})
        rivals = {
            NONE: plain_namespaces(site, "free", quota=False),
            NATIVE: plain_namespaces(site, "native", quota=True),
            YES: behind_a_yes(site),
            TENURE: tenure_namespaces(site, holds_a_node=False),
            HOLDER: tenure_namespaces(site, holds_a_node=True),
        }
        # The API server collects garbage about every 600 pods, so a shorter run would mostly measure whether it did.
        cases = {"spread": (NAMESPACES, CLIENTS, 1500), "burst": (1, CLIENTS, 300), "single": (NAMESPACES, 1, 100)}
        rates, times = defaultdict(list), defaultdict(list)
        for turn in range(ROUNDS + 1):
            for case, (width, clients, count) in cases.items():
                for rival in chance.sample(list(rivals), len(rivals)):
                    names = rivals[rival][:width]
                    # A scheduler that does not exist keeps scheduling out of the figure.
                    pods = [
                        pod(names[n % width], f"{case}-{turn}-{n}", "10m", schedulerName="none") for n in range(count)
                    ]
                    rate, each = load.create_pods(site.demo.cluster, pods, clients)
                    time.sleep(0.3)  # so that what trails one rival's run is not charged to the next
                    if turn:  # the first round warms up
                        rates[case, rival].append(rate)
                        times[case, rival].append(statistics.median(each) * 1000)

    def speed(case: str, rival: str) -> str:
        ratio = figures.median_ratio(rates[case, rival], rates[case, NATIVE])
        return f"{statistics.median(rates[case, rival]):,.0f} ({ratio:.2f}×)"

    def added(rival: str) -> float:
        return statistics.median(a - b for a, b in zip(times["single", rival], times["single", NONE], strict=True))

    figures.show(
        f"Medians of {ROUNDS} shuffled rounds; ratios are to the native quota, round by round",
        [
            "Quota by",
            f"Pods/s, {CLIENTS} clients, {NAMESPACES} namespaces",
            "Pods/s, one namespace",
            "One client",
            "Added",
        ],
        [
            [
                r,
                speed("spread", r),
                speed("burst", r),
                f"{statistics.median(times['single', r]):.2f} ms",
                f"{added(r):.2f} ms",
            ]
            for r in rivals
        ],
    )
