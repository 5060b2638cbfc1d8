"""1,000 namespaces from the API call to ready, beside `kubectl apply --server-side` of the same objects."""

import json
import random
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.rig import figures, stack
from portal.local.programs import program
from portal.local.site import Site, eventually
from tenants.clusters import adapter
from tenants.clusters.labels import Object

COUNT, ROUNDS, CLIENTS = 1000, 3, 4


def through_tenure(site: Site, tenant: int, names: list[str]) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(lambda name: site.ask_namespace(tenant, name), names))
    eventually(lambda: not site.call("GET", "namespaces/?state=pending&page_size=1")["results"], 600, pause=0.1)
    seconds = time.perf_counter() - started
    if site.call("GET", "namespaces/?state=failed")["results"]:
        raise RuntimeError("some namespaces failed")
    return seconds


def copies(site: Site, model: str, names: list[str]) -> list[Object]:
    """What Tenure wrote for one namespace, renamed, and without the labels that would make it Tenure's."""
    inside = (adapter.NETWORK_POLICY, adapter.LIMIT_RANGE, adapter.SERVICE_ACCOUNT, adapter.ROLE_BINDING)
    found = [(kind, body) for kind in inside for body in site.admin.all(kind, model)]
    security = {f"pod-security.kubernetes.io/{use}": "baseline" for use in ("enforce", "warn")}
    objects = []
    for name in names:
        objects.append({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": security}})
        for kind, body in found:
            metadata = {"name": body["metadata"]["name"], "namespace": name}
            objects.append(body | {"apiVersion": kind.api_version, "metadata": metadata})
    return objects


def through_kubectl(site: Site, objects: list[Object]) -> float:
    file = site.demo.directory / "bench.json"
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    command = [program("kubectl"), "--kubeconfig", site.demo.cluster.kubeconfig, "apply", "--server-side", "-f", file]
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def run() -> None:
    seconds: dict[str, list[float]] = {"Tenure": [], "kubectl": []}
    with stack.running() as site:
        tenant = site.tenant(site.tenant(site.tenant()), cpu=100)
        site.person(tenant, "member")
        model = site.namespace(tenant)
        for turn in range(ROUNDS):
            for rival in random.Random(turn).sample(list(seconds), 2):
                names = [f"{rival.lower()}-{turn}-{number}" for number in range(COUNT)]
                seconds[rival].append(
                    through_tenure(site, tenant, names)
                    if rival == "Tenure"
                    else through_kubectl(site, copies(site, model, names))
                )
                time.sleep(3)  # the cluster's own controllers trail each rival
    figures.show(
        f"{COUNT:,} namespaces of five objects; medians of {ROUNDS} shuffled rounds",
        ["Through", "Namespaces/s", "To kubectl"],
        [
            [
                rival,
                f"{COUNT / statistics.median(taken):.0f}",
                f"{figures.median_ratio(seconds['kubectl'], taken):.2f}×",
            ]
            for rival, taken in seconds.items()
        ],
    )
