"""1,000 namespaces from the API call to ready, beside `kubectl apply --server-side` of the same objects."""

import json
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from benchmarks.rig import figures, stack
from portal.local.programs import program
from portal.local.site import Site, eventually
from tenants.clusters import adapter
from tenants.clusters.labels import Object

COUNT, ROUNDS, CLIENTS = 1000, 3, 4


def by_calls(site: Site, tenant: int, names: list[str]) -> None:
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(lambda name: site.ask_namespace(tenant, name), names))


def by_file(site: Site, tenant: int, names: list[str]) -> None:
    top = site.call("GET", f"tenants/{tenant}/")
    file = {
        "name": top["name"],
        "key": top["slug"],
        "namespaces": [{"name": name, "cluster": "demo"} for name in names],
    }
    site.call("POST", f"apply/?subtree={tenant}", {"version": 1} | file)


def through_tenure(site: Site, ask: Callable[[Site, int, list[str]], None], names: list[str]) -> float:
    tenant = a_group(site)
    started = time.perf_counter()
    ask(site, tenant, names)
    eventually(lambda: not site.call("GET", "namespaces/?state=pending&page_size=1")["results"], 600, pause=0.1)
    seconds = time.perf_counter() - started
    made = site.call("GET", f"namespaces/?tenant={tenant}&state=ready&page_size={COUNT // 2}")
    if not made["next"] or site.call("GET", "namespaces/?state=failed")["results"]:
        raise RuntimeError("some namespaces were not made")
    return seconds


def a_group(site: Site) -> int:
    tenant = site.tenant(site.tenant(site.tenant()), cpu=100)
    site.person(tenant, "member")
    return tenant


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
    ways = {"Tenure, one call with a file": by_file, f"Tenure, a call each from {CLIENTS} clients": by_calls}
    seconds: dict[str, list[float]] = {rival: [] for rival in (*ways, "kubectl")}
    with stack.running() as site:
        model = site.namespace(a_group(site))
        for turn in range(ROUNDS):
            for place, rival in enumerate(random.Random(turn).sample(list(seconds), len(seconds))):
                names = [f"bench-{turn}-{place}-{number}" for number in range(COUNT)]
                seconds[rival].append(
                    through_tenure(site, ways[rival], names)
                    if rival in ways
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
