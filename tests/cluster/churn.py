"""People who keep working while things break, and who remember what they were told."""

import contextlib
import itertools
import random
import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import urllib3

from portal.local.seed.workloads import pod
from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError
from tenants.quota.quantities import thousandths

FACULTY_LIMIT, PRICE = 12, Decimal(36)  # a cent for each core-second
OUTAGE = (ClusterError, urllib3.exceptions.HTTPError, RuntimeError, ValueError)


def cpus(pods):
    """Counted from the objects alone. A pod that is being deleted may have been released already."""
    staying = [body for body in pods if "deletionTimestamp" not in body["metadata"]]
    return sum(thousandths(body["spec"]["containers"][0]["resources"]["requests"]["cpu"]) for body in staying) // 1000


class Churn:
    def __init__(self, site, seed):
        self.site, self.seed, self.stop = site, seed, threading.Event()
        self.faculty, self.elsewhere = site.tenant(cpu=FACULTY_LIMIT), site.tenant()
        self.groups = {group: site.namespace(group) for group in (site.tenant(self.faculty, cpu=6) for _ in range(3))}
        self.uids = {name: site.admin.get(adapter.NAMESPACE, name)["metadata"]["uid"] for name in self.groups.values()}
        self.owner, self.borrower = site.tenant(self.elsewhere), site.tenant(self.elsewhere)
        self.node = site.call("GET", "nodes/?name=gpu-1")["results"][0]["id"]
        site.call("PATCH", f"nodes/{self.node}/", {"owner": self.owner})
        site.call("POST", "rates/", {"cluster": "demo", "resource": "cpu", "price_per_hour": str(PRICE)})
        self.grant = self._grant(self.faculty, "Running costs")
        self.acknowledged = []  # paths of what was made
        self.limits = {group: {6} for group in self.groups}  # the last acknowledged, and any tried since
        self.born, self.died = {}, {}  # by (namespace, name): (time, cpus) before its create; time after it was gone
        self.faults, self.tally = [], Counter()

    def _grant(self, tenant, name):
        today = datetime.now(UTC).date()
        dates = {"starts_on": str(today - timedelta(days=1)), "ends_on": str(today + timedelta(days=30))}
        return self.site.call("POST", "grants/", {"tenant": tenant, "name": name, "amount": "1000000", **dates})["id"]

    def __enter__(self):
        steps = [*(self._group(group) for group in self.groups), self._office()]
        self._threads = [threading.Thread(target=self._keep, args=(step,)) for step in steps]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.stop.set()
        for thread in self._threads:
            thread.join()

    def _keep(self, step):
        while not self.stop.wait(0.15):
            try:
                step()
            except OUTAGE:
                self.tally["calls that met an outage"] += 1
            except Exception as error:
                self.faults.append(repr(error))

    def _group(self, group):
        """One thread makes all of a group's pods and edits, so it knows the most that can be in force."""
        chance, numbers = random.Random(f"{self.seed} {group}"), itertools.count()
        site, namespace, in_force = self.site, self.groups[group], {6}

        def step():
            cpu = site.call("GET", f"tenants/{group}/quota/demo/")["cpu"] if len(in_force) > 1 else {}
            if cpu.get("enforced"):
                in_force.intersection_update(self.limits[group])
            live = site.admin.all(adapter.POD, namespace)
            for key in self.born.keys() - self.died.keys() - {(namespace, body["metadata"]["name"]) for body in live}:
                # A create whose answer was lost can still be stored for 34 s.
                if key[0] == namespace and (self.born[key][2] or time.time() > self.born[key][0] + 35):
                    self.died[key] = time.time()
            act = chance.random()
            if act < 0.08:
                in_force.add(limit := chance.randint(2, 8))
                self.limits[group].add(limit)
                site.call("PATCH", f"tenants/{group}/quota/demo/", {"cpu": {"limit": limit}})
                self.limits[group] = {limit}
                self.tally["quota edits"] += 1
            elif act < 0.35 and live:
                site.admin.delete(adapter.POD, chance.choice(live)["metadata"]["name"], namespace)
            else:
                self._create(namespace, f"p{next(numbers)}", chance.randint(1, 2), max(in_force))

        def despite_the_portal():
            # Pods must churn while the database is down too.
            with contextlib.suppress(RuntimeError, ValueError):
                return step()
            return self._create(namespace, f"p{next(numbers)}", 1, max(in_force))

        return despite_the_portal

    def _create(self, namespace, name, size, limit):
        key, began = (namespace, name), time.time()
        self.born[key] = began, size, False
        if refusal := self.site.refusal(pod(namespace, name, str(size))):
            if "webhook" in refusal:
                del self.born[key]
            self.tally[
                "pods refused for want of room" if " requested, but " in refusal else "pods refused in an outage"
            ] += 1
            return
        self.born[key] = began, size, True
        self.tally["pods admitted"] += 1
        everything = [body for body in self.site.admin.all(adapter.POD) if body["metadata"]["namespace"] in self.uids]
        own = cpus(body for body in everything if body["metadata"]["namespace"] == namespace)
        if own > limit or cpus(everything) > FACULTY_LIMIT:
            self.faults.append(f"{key} made {own} under a limit of {limit}, and {cpus(everything)} in the faculty")

    def _office(self):
        chance, numbers, site = random.Random(self.seed), itertools.count(), self.site

        def step():
            self.stop.wait(1)
            number, act = next(numbers), chance.choice(["namespace", "grant", "lease", "lease"])
            if act == "namespace":
                self.acknowledged.append(f"namespaces/{site.ask_namespace(self.elsewhere, f'new-{number}')['id']}/")
            elif act == "grant":
                self.acknowledged.append(f"grants/{self._grant(self.elsewhere, f'Grant {number}')}/")
            else:
                self._lease()
            self.tally[f"{act} writes"] += 1

        return step

    def _lease(self):
        for lease in self.site.call("GET", "leases/?page_size=1")["results"]:
            if step := {"requested": "approve", "active": "recall"}.get(lease["state"]):
                self.site.call("POST", f"leases/{lease['id']}/{step}/", {})
            if lease["state"] != "ended":
                return
        ends_at = (datetime.now(UTC) + timedelta(days=1)).isoformat()
        body = {"nodes": [self.node], "borrower": self.borrower, "ends_at": ends_at, "notice_seconds": 1}
        self.acknowledged.append(f"leases/{self.site.call('POST', 'leases/', body)['id']}/")

    def most_owed(self):
        """No pod ran for longer than from before its create until it was seen to be gone, to the second."""
        now = time.time()
        seconds = sum((self.died.get(key, now) - began + 2) * size for key, (began, size, _) in self.born.items())
        return PRICE * Decimal(seconds) / 3600
