"""Real pods draw on a grant, through the observer, a worker and admission."""

import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from portal.local.demo import CLUSTER
from portal.local.seed.workloads import pod
from portal.local.site import eventually
from tenants.clusters import adapter
from tests.cluster.objects import claim, remove


@pytest.fixture(scope="module", autouse=True)
def rates(site):
    """One a second, for a core and for a GiB of storage. Memory has no rate."""
    for resource in ("cpu", "requests.storage"):
        site.call("POST", "rates/", {"cluster": CLUSTER, "resource": resource, "price_per_hour": "3600"})


def grant(site, tenant, amount):
    today = datetime.now(UTC).date()
    dates = {"starts_on": str(today - timedelta(days=1)), "ends_on": str(today + timedelta(days=90))}
    made = site.call("POST", "grants/", {"tenant": tenant, "name": "Award", "amount": amount, **dates})
    return f"grants/{made['id']}/"


def statement(site, part):
    return site.call("GET", f"statements/{datetime.now(UTC):%Y%m}/{part}")


def records(site, namespace, resource):
    lines = statement(site, f"lines/?namespace={namespace}&resource={resource}")["results"]
    found = (site.call("GET", f"statement-lines/{line['id']}/usage/")["results"] for line in lines)
    return {record["name"]: record for page in found for record in page}


def second(text):
    return int(datetime.fromisoformat(text).timestamp())


def test_pods_draw_a_grant_to_zero_the_next_is_refused_and_a_top_up_admits_it(site):
    parent = site.tenant()
    lab, sibling = site.tenant(parent, "Vision Lab"), site.tenant(parent)
    own, below, beside = site.namespace(lab), site.namespace(site.tenant(lab, "Team")), site.namespace(sibling)
    path, untouched = grant(site, lab, "5.00"), grant(site, sibling, "5.00")
    running = pod(own, "train", "2")
    assert site.refusal(running) == ""

    refusal = eventually(lambda: site.refusal(pod(own, "next", "1"), dryRun="All"), pause=0.25)
    assert "Vision Lab cannot pay for new work: its grant “Award” has nothing left" in refusal
    assert f"/tenants/{lab}/budget/" in refusal
    assert Decimal(site.call("GET", path)["available"]) <= 0
    assert "Vision Lab cannot pay" in site.refusal(pod(own, "next", "1"))
    assert "Vision Lab, which pays for Team, cannot pay" in site.refusal(pod(below, "next", "1"))
    assert site.refusal(pod(beside, "next", "1"), dryRun="All") == ""
    assert site.call("GET", untouched)["available"] == "5.00"
    assert site.admin.all(adapter.POD, own)[0]["status"]["phase"] == "Running"

    taken = site.admin.all(adapter.POD, own)[0]["spec"]["nodeName"]
    node = next(node for node in site.call("GET", "nodes/")["results"] if node["name"] != taken)
    site.call("PATCH", f"nodes/{node['id']}/", {"owner": lab})
    on_own_nodes = pod(own, "own", "1")
    on_own_nodes["metadata"]["labels"] = {"tenure.internal/nodes": "held"}
    eventually(lambda: site.refusal(on_own_nodes, dryRun="All") == "", pause=0.25)
    assert "Vision Lab cannot pay" in site.refusal(pod(own, "next", "1"))

    site.call("POST", f"{path}amend/", {"amount": "1000", "reason": "A supplement"})
    eventually(lambda: site.refusal(pod(own, "next", "1", schedulerName="nobody")) == "", 10)

    remove(site, running)
    record = eventually(lambda: (found := records(site, own, "cpu")["train"])["ends_at"] and found, pause=0.25)
    due = 2 * (second(record["ends_at"]) - second(record["starts_at"]))
    eventually(lambda: site.call("GET", path)["spent"] == f"{due}.00", pause=0.25)
    assert records(site, own, "cpu").keys() == {"train"}, "the pod that got no node costs nothing"
    journal = site.call("GET", f"{path}journal/")["results"]
    assert sum(Decimal(entry["amount"]) for entry in journal) == 1005 - due
    assert [use["resource"] for use in statement(site, "review/")["unpriced"]] == ["memory"]


def test_a_killed_observer_recovers_what_objects_remember_and_shows_the_rest_as_a_gap(site, without):
    tenant = site.tenant()
    space, path = site.namespace(tenant), grant(site, tenant, "100000")
    for name in ("stays", "vanishes"):
        site.admin.create(adapter.POD, pod(space, name, "1"))
    site.admin.create(adapter.CLAIM, claim(space, "data", "2Gi", storageClassName="", volumeName="data"))
    volume = {"capacity": {"storage": "2Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/unused"}}
    site.admin.call("POST", "/api/v1/persistentvolumes", {"metadata": {"name": "data"}, "spec": volume})
    eventually(lambda: len(records(site, space, "cpu")) == 2, pause=0.25)

    with without("observer"):
        killed = time.time()
        remove(site, pod(space, "vanishes", "1"), gracePeriodSeconds=0)
        site.admin.create(adapter.POD, pod(space, "brief", "1"))
        brief = eventually(
            lambda: (found := site.admin.all(adapter.POD, space)[0])["status"].get("startTime") and found
        )
        bound = second(brief["status"]["conditions"][0]["lastTransitionTime"])
        finished = {"exitCode": 0, "finishedAt": f"{datetime.fromtimestamp(bound + 2, UTC):%Y-%m-%dT%H:%M:%SZ}"}
        containers = [brief["status"]["containerStatuses"][0] | {"state": {"terminated": finished}, "ready": False}]
        done = {"status": {"phase": "Succeeded", "containerStatuses": containers}}
        eventually(lambda: time.time() > bound + 3)
        site.admin.patch(adapter.POD, "brief", space, done, "status")

    found = eventually(
        lambda: "brief" in (now := records(site, space, "cpu")) and now["vanishes"]["ends_at"] and now, pause=0.25
    )
    assert found["brief"]["amount"] == "2.0000"
    assert found["stays"]["ends_at"] is None
    [gap] = [gap for gap in statement(site, "review/")["gaps"] if gap["lost"]]
    assert gap["lost"] == 1
    assert second(gap["starts_at"]) == second(found["vanishes"]["ends_at"]) <= killed < second(gap["ends_at"])
    [line] = statement(site, f"lines/?namespace={space}&resource=cpu")["results"]
    assert len(site.call("GET", f"statement-lines/{line['id']}/usage/")["results"]) == 3, "none is recorded twice"
    assert eventually(lambda: records(site, space, "requests.storage"), pause=0.25)["data"]["requested"] == "2Gi"
    assert Decimal(site.call("GET", path)["spent"]) > 0
