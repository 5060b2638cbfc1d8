"""How long after a recall's deadline the owner's pod runs, when a disruption budget keeps the borrower's until then."""

import time
from datetime import UTC, datetime, timedelta

from benchmarks.rig import stack
from portal.local.seed.workloads import pod
from portal.local.site import Site, eventually
from tenants.clusters import adapter

ROUNDS = 5
BUDGET = adapter.Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets")


def start_on_held_node(site: Site, namespace: str, name: str) -> None:
    body = pod(namespace, name, "8")
    body["metadata"]["labels"] = {"tenure.internal/nodes": "held"}
    eventually(lambda: not site.refusal(body))
    eventually(lambda: (site.admin.get(adapter.POD, name, namespace) or {})["status"]["phase"] == "Running")


def recall(site: Site, node: int, borrower: int, spaces: list[str]) -> float:
    ends_at = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    terms = {"nodes": [node], "borrower": borrower, "ends_at": ends_at, "notice_seconds": 4}
    number = site.call("POST", "leases/", terms)["id"]
    site.call("POST", f"leases/{number}/approve/", {})
    start_on_held_node(site, spaces[1], f"borrowed-{number}")
    deadline = datetime.fromisoformat(site.call("POST", f"leases/{number}/recall/", {})["ends_at"])
    # Only the node's own capacity makes room for it, so it is admitted once the quota is back.
    start_on_held_node(site, spaces[0], f"own-{number}")
    eventually(lambda: site.quota(borrower)["cpu"]["limit"] == "0")
    return time.time() - deadline.timestamp()


def run() -> None:
    with stack.running() as site:
        owner, borrower = site.tenant(cpu=0), site.tenant(cpu=0)
        spaces = [site.namespace(owner), site.namespace(borrower)]
        keep = {"metadata": {"name": "keep", "namespace": spaces[1]}, "spec": {"minAvailable": 1, "selector": {}}}
        site.admin.create(BUDGET, keep)
        node = eventually(lambda: site.call("GET", "nodes/")["results"])[0]["id"]
        site.call("PATCH", f"nodes/{node}/", {"owner": owner})
        late = sorted(recall(site, node, borrower, spaces) for _ in range(ROUNDS))
    print(f"From the deadline to the owner's pod running, {ROUNDS} recalls: {late[0]:.1f} to {late[-1]:.1f} s")
