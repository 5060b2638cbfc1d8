"""Processes are killed while pods churn and quotas, leases and grants are edited.

FAULTS=100 SEED=2 ./run test -s tests/cluster/test_faults.py makes a long run. The seed fixes the faults and each
thread's choices, but not how the threads interleave.
"""

import contextlib
import os
import random
import time
from collections import Counter
from decimal import Decimal

import psycopg
import redis

from portal.local.processes import StackError, listening
from portal.local.site import eventually
from tenants.clusters import adapter
from tests.cluster.churn import OUTAGE, Churn, cpus

POSTGRESQL = True
SEED, FAULTS = int(os.environ.get("SEED", 1)), int(os.environ.get("FAULTS", 0))
# Each loss of Redis is followed by 35 s in which nothing is admitted, so a long run has fewer of those.
WEIGHTS = {"admission": 5, "observer": 5, "worker": 5, "beat": 3, "postgres": 4, "kube-apiserver": 3}
REDIS = {"redis, back empty": 1, "redis, back from an older snapshot": 1}


def plan(chance):
    if FAULTS:
        return chance.choices(list(WEIGHTS | REDIS), list((WEIGHTS | REDIS).values()), k=FAULTS)
    return [*chance.sample(list(WEIGHTS), len(WEIGHTS)), *REDIS]


def database(site):
    return psycopg.connect(site.demo.services.environment["DATABASE_URL"])


def is_up(site, name):
    if name == "postgres":
        with contextlib.suppress(psycopg.OperationalError), database(site):
            return True
        return False
    return name not in ("redis", "admission") or listening(site.demo.ports(name))


def strike(site, fault, chance):
    processes, name, snapshot = site.processes, fault.split(",")[0], site.demo.directory / "dump.rdb"
    snapshot.unlink(missing_ok=True)
    if "snapshot" in fault:
        with redis.Redis.from_url(site.demo.details["redis_url"]) as client:
            client.save()
        time.sleep(3)
    processes.kill(name)
    time.sleep(chance.uniform(0, 2))
    for _ in range(30):
        # PostgreSQL will not start until the last of its old backends has noticed and gone.
        processes.start_again(name)
        with contextlib.suppress(StackError):
            processes.wait_for(name, lambda: is_up(site, name))
            break
        time.sleep(0.5)
    if name == "kube-apiserver":
        site.demo.cluster.wait_until_up()


def disagreements(site, churn):
    """Between what the clusters hold and what Tenure says. A reservation that is not yet confirmed is allowed for."""
    found, total = [], 0
    for namespace in site.call("GET", "namespaces/?page_size=500")["results"]:
        name = namespace["name"]
        if not (namespace["state"] == "ready" and site.admin.get(adapter.NETWORK_POLICY, "tenure-isolation", name)):
            found.append(f"{name} is {namespace['state']}")
        elif name in churn.uids:
            held = site.call("GET", f"namespaces/{namespace['id']}/holdings/")["results"]
            live = site.admin.all(adapter.POD, name)
            if {each["name"] for each in held if each["confirmed"]} != {body["metadata"]["name"] for body in live}:
                found.append(f"the ledger's pods in {name} are not the cluster's")
            expected = cpus(live) + sum(int(each["size"]["cpu"]) for each in held if not each["confirmed"])
            cpu, total = site.quota(namespace["tenant"])["cpu"], total + expected
            if (cpu["used"], cpu["enforced"]) != (str(expected), True):
                found.append(f"{name} uses {expected}, and the ledger says {cpu}")
    if site.used(churn.faculty) != str(total):
        found.append(f"the faculty uses {total}, and the ledger says {site.used(churn.faculty)}")
    taints = site.admin.get(adapter.NODE, "gpu-1")["spec"].get("taints", ())
    if [taint["value"] for taint in taints] != [str(site.call("GET", f"nodes/{churn.node}/")["holder"])]:
        found.append(f"the node has {taints}")
    return found


def test_nothing_is_lost_overspent_or_charged_twice_and_all_comes_right_unaided(site):
    chance = random.Random(SEED)
    faults = plan(chance)
    with Churn(site, SEED) as churn:
        for number, fault in enumerate(faults, 1):
            if FAULTS or not fault.endswith("snapshot"):
                # So that each fault meets a system that is admitting pods.
                admitted = churn.tally["pods admitted"]
                eventually(lambda: churn.tally["pods admitted"] >= admitted + 3, 150)  # noqa: B023
            strike(site, fault, chance)
            assert churn.faults == [], f"after fault {number}, {fault}"
        last_fault = time.monotonic()

    found = ["not looked at yet"]

    def agrees():
        with contextlib.suppress(*OUTAGE):
            found[:] = disagreements(site, churn)
        return not found

    with contextlib.suppress(TimeoutError):
        eventually(agrees, last_fault + 60 - time.monotonic(), pause=1)
    recovered_in = time.monotonic() - last_fault
    assert (found, churn.faults) == ([], [])

    assert [path for path in churn.acknowledged if site.send("GET", path)[0] != 200] == []
    assert all(int(site.quota(group)["cpu"]["limit"]) in limits for group, limits in churn.limits.items())
    assert {name: site.admin.get(adapter.NAMESPACE, name)["metadata"]["uid"] for name in churn.uids} == churn.uids
    deleted = [line for line in (site.demo.directory / "audit.log").open() if '"verb":"delete"' in line]
    assert [line for line in deleted if '"resource":"namespaces"' in line] == []

    spent = eventually(lambda: Decimal(site.call("GET", f"grants/{churn.grant}/")["spent"]), 90, pause=1)
    assert spent <= churn.most_owed()
    with database(site) as connection:
        overlap = "a.uid = b.uid AND a.id < b.id AND a.starts < b.ends AND b.starts < a.ends"
        assert (
            connection.execute(f"SELECT a.name FROM budgets_usage a JOIN budgets_usage b ON {overlap}").fetchall() == []
        )
    print(
        f"\nSeed {SEED}: {dict(Counter(faults))}\n{dict(churn.tally)}\nAgreed {recovered_in:.0f} s after the last fault"
    )
