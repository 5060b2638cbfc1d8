"""One tenant floods the API server with lists while another creates pods, with fairness off and on."""

import itertools
import multiprocessing
import ssl
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import urllib3
import yaml

from benchmarks.rig import figures, stack
from portal.local.seed.workloads import pod
from portal.local.site import Site, eventually
from tenants.clusters import adapter

ROUNDS, SECONDS, CLIENTS, MOST_LISTS, LISTED_PODS = 3, 5, 64, 5000, 500
# Shares, or None for off; and whether there is a flood.
CASES = {
    "No flood": (None, False),
    "Flood, fairness off": (None, True),
    "Flood, 20 shares (the default)": (20, True),
    "Flood, 4 shares": (4, True),
}


def flood(server: str, ca: str, token: str, until: float) -> Counter[int]:
    """In a process of its own, so that it does not slow the other tenant's client. Gives the answers by status."""
    http = urllib3.PoolManager(maxsize=CLIENTS, ssl_context=ssl.create_default_context(cadata=ca), retries=False)
    headers = {"Authorization": f"Bearer {token}"}

    def list_once(_: int) -> int:
        if time.time() > until:
            return 0
        return http.request("GET", server + adapter.POD.path("noisy"), headers=headers, timeout=60).status

    with ThreadPoolExecutor(CLIENTS) as pool:
        return Counter(filter(None, pool.map(list_once, range(MOST_LISTS))))


def _member(site: Site, namespace: str) -> str:
    """A new tenant with this namespace. Gives a member's token for the cluster."""
    tenant = site.tenant()
    person = site.person(tenant, "member")
    site.namespace(tenant, namespace)
    text = site.call("POST", "clusters/demo/kubeconfig/", {}, person["token"])["kubeconfig"]
    return yaml.safe_load(text)["users"][0]["user"]["token"]


def _set(site: Site, shares: int | None) -> None:
    site.call("PATCH", "clusters/demo/fairness/", {"enabled": True, "shares": shares} if shares else {"enabled": False})
    eventually(lambda: site.call("GET", "clusters/demo/fairness/")["in_sync"])
    time.sleep(1)  # the API server says nowhere that it has loaded the new levels


def run() -> None:
    times: dict[str, list[float]] = defaultdict(list)
    lists: dict[str, Counter[int]] = defaultdict(Counter)
    with stack.running() as site, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as flooder:
        plane, numbers, noisy = site.demo.cluster, itertools.count(), _member(site, "noisy")
        quiet = adapter.connect(plane.server, plane.ca, _member(site, "quiet"))
        for number in range(LISTED_PODS):
            site.admin.create(adapter.POD, pod("noisy", f"listed-{number}", "10m", schedulerName="nobody"))
        flooder.submit(flood, plane.server, plane.ca, noisy, 0).result()  # start its process
        for _, (case, (shares, is_flooded)) in itertools.product(range(ROUNDS), CASES.items()):
            _set(site, shares)
            until = time.time() + 1 + SECONDS
            flooding = flooder.submit(flood, plane.server, plane.ca, noisy, until if is_flooded else 0)
            time.sleep(1)  # for the flood to build up
            while time.time() < until:
                started = time.perf_counter()
                quiet.create(adapter.POD, pod("quiet", f"work-{next(numbers)}", "10m", schedulerName="nobody"))
                times[case].append(1000 * (time.perf_counter() - started))
                time.sleep(0.05)
            lists[case] += flooding.result()
    rows = [
        (
            case,
            len(times[case]),
            *(f"{figures.percentile(times[case], rank):.1f} ms" for rank in (50, 95)),
            lists[case][200],
            lists[case][429],
        )
        for case in CASES
    ]
    title = f"A quiet tenant's pod creates, beside {CLIENTS} clients listing {LISTED_PODS} pods; {ROUNDS} × {SECONDS} s"
    figures.show(title, ("Case", "Creates", "Median", "95th percentile", "Lists served", "Lists refused"), rows)
