"""Owned, leased and lent nodes, with the real kube-scheduler."""

import itertools
import shlex
from datetime import UTC, datetime, timedelta

import pytest

from portal.local import nodes
from portal.local.seed import workloads
from portal.local.site import eventually
from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError
from tenants.nodes.daemon_sets import DAEMON_SET
from tenants.sync.topics.nodes.pushing import mark
from tests.cluster.objects import kubectl, named, remove

POSTGRESQL = True
HELD, LENT = "tenure.internal/held", "tenure.internal/lent"
BUDGET = adapter.Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets")
_numbers = itertools.count(1)


class Machine:
    """A new node of 8 CPUs."""

    def __init__(self, site, **spec):
        self.site, self.name = site, f"bought-{next(_numbers)}"
        self.body = nodes.node(self.name, 8, "32Gi") | {"spec": spec}
        site.admin.create(adapter.NODE, self.body)
        self.id = eventually(lambda: site.call("GET", f"nodes/?name={self.name}")["results"])[0]["id"]
        self.selector = {"kubernetes.io/hostname": self.name}

    def taints(self):
        live = self.site.admin.get(adapter.NODE, self.name)
        return {taint["key"]: taint.get("value") for taint in live["spec"].get("taints", ())}

    def give(self, owner, **more):
        self.site.call("PATCH", f"nodes/{self.id}/", {"owner": owner} | more)
        eventually(lambda: str(owner) in self.taints().values())
        return self


def pod(namespace, name, cpu="1", held_only=False, **spec):
    body = workloads.pod(namespace, name, cpu, **spec)
    body["metadata"]["labels"] = {"app": name} | ({"tenure.internal/nodes": "held"} if held_only else {})
    return body


def live(site, body):
    return site.admin.get(adapter.POD, body["metadata"]["name"], body["metadata"]["namespace"])


def lands(site, body):
    """Create it, and give the node that it runs on."""
    site.admin.create(adapter.POD, body)
    return eventually(lambda: (now := live(site, body))["status"]["phase"] == "Running" and now)["spec"]["nodeName"]


def is_stuck(site, body):
    conditions = live(site, body)["status"].get("conditions", ())
    return any(condition.get("reason") == "Unschedulable" for condition in conditions)


def after(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def lease(site, machines, borrower, seconds=3600, **more):
    body = {"nodes": [machine.id for machine in machines], "borrower": borrower, "ends_at": after(seconds)}
    path = f"leases/{site.call('POST', 'leases/', body | more)['id']}/"
    site.call("POST", f"{path}approve/", {})
    return path


def reaches(site, path, state):
    return eventually(lambda: (now := site.call("GET", path))["state"] == state and now)


def test_the_owners_plain_pod_lands_on_its_node_while_there_is_room(site):
    owner = site.tenant(cpu=4)
    name = site.namespace(site.tenant(owner))
    machine = Machine(site).give(owner)

    assert [lands(site, pod(name, f"p{n}", "4")) == machine.name for n in range(3)] == [True, True, False]
    cpu = site.quota(owner)["cpu"]
    assert (cpu["limit"], cpu["guarantee"]) == ("12", "8")
    assert {row["source"]: row["limit"] for row in cpu["allocations"]} == {"delegated": "4", "node": "8"}

    remove(site, pod(name, "p2"))
    eventually(lambda: site.used(owner) == "8")
    site.admin.create(adapter.POD, only := pod(name, "only", held_only=True))
    eventually(lambda: is_stuck(site, only))
    eventually(
        lambda: site.call("GET", f"nodes/{machine.id}/")["requested"] == {"cpu": "8", "memory": "256Mi", "pods": "2"}
    )


def test_a_stranger_gets_there_by_no_route(site):
    owner, name = site.tenant(), site.namespace(site.tenant())
    machine = Machine(site).give(owner)
    copied = {"key": HELD, "operator": "Equal", "value": str(owner), "effect": "NoSchedule"}

    def refusal(**spec):
        return site.refusal(pod(name, "intruder", **spec))

    assert "does not hold" in refusal(tolerations=[copied])
    for blanket in ({"operator": "Exists"}, {"key": HELD, "operator": "Exists"}, {"key": LENT, "operator": "Exists"}):
        assert "would open nodes that other groups own" in refusal(tolerations=[blanket])
    assert "dedicated to another group" in refusal(nodeName=machine.name)
    assert "holds none here" in refusal(held_only=True)
    assert "no quota for the priority class tenure-guest" in refusal(priorityClassName="tenure-guest")

    waiting = site.admin.create(adapter.POD, pod(name, "waiting", nodeSelector=machine.selector))
    eventually(lambda: is_stuck(site, waiting))
    for added in (copied, {"operator": "Exists"}):
        with pytest.raises(ClusterError, match="toleration"):
            patch = {"spec": {"tolerations": [*waiting["spec"]["tolerations"], added]}}
            site.admin.patch(adapter.POD, "waiting", name, patch)
    binding = named("waiting", name, target={"kind": "Node", "name": machine.name})
    for path in (adapter.POD.path(name, "waiting") + "/binding", f"/api/v1/namespaces/{name}/bindings"):
        with pytest.raises(ClusterError, match="dedicated to another group"):
            site.admin.call("POST", path, binding)
    harmless = {"key": "nvidia.com/gpu", "operator": "Exists"}
    site.admin.patch(
        adapter.POD, "waiting", name, {"spec": {"tolerations": [*waiting["spec"]["tolerations"], harmless]}}
    )
    assert site.admin.all(adapter.POD, fieldSelector=f"spec.nodeName={machine.name}") == []


def test_assigning_evicts_nothing_but_a_pod_that_lands_on_lost_rights_goes(site):
    owner, machine = site.tenant(), Machine(site)
    team = site.tenant(owner)
    earlier = pod(site.namespace(site.tenant()), "earlier", "6", nodeSelector=machine.selector)
    name = site.namespace(team)
    lands(site, earlier)
    eventually(lambda: site.call("GET", f"nodes/{machine.id}/pods/")["results"])

    answer = site.call("PATCH", f"nodes/{machine.id}/", {"owner": owner})
    assert [(there["name"], there["role"]) for there in answer["still_there"]] == [("earlier", "stayer")]
    machine.give(owner)
    site.admin.create(adapter.POD, late := pod(name, "late", "4", held_only=True))
    eventually(lambda: is_stuck(site, late))
    site.call("PATCH", f"tenants/{team}/", {"parent": site.root})
    assert "deletionTimestamp" not in live(site, earlier)["metadata"]

    remove(site, earlier)
    eventually(lambda: live(site, late) is None)


def test_a_daemon_set_that_would_be_shut_out_stops_the_assignment_with_its_mend(site):
    owner, machine = site.tenant(), Machine(site)
    template = {"metadata": {"labels": {"app": "driver"}}, "spec": pod("", "", nodeSelector=machine.selector)["spec"]}
    spec = {"selector": {"matchLabels": {"app": "driver"}}, "template": template}
    site.admin.create(DAEMON_SET, named("driver", "kube-system", spec=spec))
    Machine(site).give(owner)

    status, answer = site.send("PATCH", f"nodes/{machine.id}/", {"owner": owner})
    assert status == 409
    mend = answer["errors"][0]["detail"].splitlines()[1]
    machine.give(owner, override=True)
    site.call("PATCH", f"nodes/{machine.id}/", {"owner": None})
    eventually(lambda: machine.taints() == {})

    assert kubectl(site.demo.cluster.kubeconfig, *shlex.split(mend)[1:]).returncode == 0
    machine.give(owner)


def test_a_lease_from_start_to_recall(site):
    owner, borrower = site.tenant(cpu=1), site.tenant(cpu=1)
    theirs, mine = site.namespace(owner), site.namespace(borrower)
    machines = [Machine(site).give(owner) for _ in range(2)]
    lands(site, owners := pod(theirs, "before", "2"))
    lands(site, system := pod("kube-system", f"agent-{owner}", nodeName=machines[0].name))

    path = lease(site, machines, borrower, notice_seconds=4)
    reaches(site, path, "active")
    assert live(site, owners) is None
    assert [site.quota(tenant)["cpu"]["limit"] for tenant in (owner, borrower)] == ["1", "17"]
    eventually(lambda: site.quota(borrower)["cpu"]["enforced"] and machines[1].taints() == {HELD: str(borrower)})
    assert lands(site, borrowed := pod(mine, "borrowed", "6")) in {machine.name for machine in machines}

    assert site.call("POST", f"{path}recall/", {})["state"] == "returning"
    reaches(site, path, "ended")
    assert live(site, borrowed) is None
    assert [site.quota(tenant)["cpu"]["limit"] for tenant in (owner, borrower)] == ["17", "1"]
    eventually(lambda: site.quota(owner)["cpu"]["enforced"])
    assert lands(site, pod(theirs, "after", "8", held_only=True)) == machines[1].name
    assert "deletionTimestamp" not in live(site, system)["metadata"]


def test_a_disruption_budget_holds_until_the_deadline_and_the_node_returns_only_when_empty(site, without):
    owner, borrower = site.tenant(), site.tenant()
    name, machine = site.namespace(borrower), Machine(site).give(owner)
    path = lease(site, [machine], borrower, notice_seconds=6)
    reaches(site, path, "active")
    lands(site, guarded := pod(name, "guarded", held_only=True))
    site.admin.create(BUDGET, named("keep", name, spec={"minAvailable": 1, "selector": {}}))

    with without("nodes"):
        deadline = datetime.fromisoformat(site.call("POST", f"{path}recall/", {})["ends_at"])
        eventually(lambda: machine.taints() == {HELD: "nobody"})
        eventually(lambda: [each["name"] for each in site.call("GET", f"{path}blockers/")["results"]] == ["guarded"])
        eventually(lambda: "deletionTimestamp" in live(site, guarded)["metadata"])
        assert datetime.now(UTC) >= deadline
        assert site.call("GET", path)["state"] == "returning"
    reaches(site, path, "ended")
    eventually(lambda: machine.taints() == {HELD: str(owner)})


def test_an_extended_lease_ends_once_at_the_later_time_though_the_worker_was_down(site, without):
    owner, borrower = site.tenant(), site.tenant()
    name, machine = site.namespace(borrower), Machine(site).give(owner)
    path = lease(site, [machine], borrower, seconds=8, notice_seconds=0)
    first = datetime.fromisoformat(site.call("GET", path)["ends_at"])
    later = datetime.fromisoformat(site.call("POST", f"{path}extend/", {"ends_at": after(22)})["ends_at"])
    reaches(site, path, "active")
    lands(site, work := pod(name, "work", held_only=True))

    eventually(lambda: datetime.now(UTC) > first + timedelta(seconds=2))
    with without("worker"):
        assert "deletionTimestamp" not in live(site, work)["metadata"]
        reaches(site, path, "returning")
    assert datetime.fromisoformat(reaches(site, path, "ended")["ended_at"]) >= later
    assert live(site, work) is None
    assert len(site.call("GET", f"audit/?under={borrower}&action=lease.ended")["results"]) == 1


def test_foreign_taints_survive_and_ours_comes_back(site):
    gpu, maintenance = ({"key": key, "effect": "NoSchedule"} for key in ("nvidia.com/gpu", "maintenance"))
    owner, borrower = site.tenant(cpu=1), site.tenant()
    machine = Machine(site, taints=[gpu]).give(owner, admin_labels={"rack": "r7"})
    reaches(site, lease(site, [machine], borrower), "active")
    eventually(lambda: machine.taints() == {"nvidia.com/gpu": None, HELD: str(borrower)})

    site.admin.patch(adapter.NODE, machine.name, "", {"spec": {"taints": [gpu, maintenance]}})
    eventually(lambda: machine.taints() == {"nvidia.com/gpu": None, "maintenance": None, HELD: str(borrower)})

    site.admin.delete(adapter.NODE, machine.name)
    eventually(lambda: site.quota(borrower)["cpu"]["guarantee"] == "0")
    site.admin.create(adapter.NODE, machine.body)
    eventually(lambda: machine.taints() == {"nvidia.com/gpu": None, HELD: str(borrower)})
    eventually(lambda: site.quota(borrower)["cpu"]["guarantee"] == "8")
    assert site.admin.get(adapter.NODE, machine.name)["metadata"]["labels"]["admin.tenure.internal/rack"] == "r7"


def test_a_taint_that_arrives_between_our_read_and_our_write_survives(site, without):
    machine, api = Machine(site), site.admin

    class Interrupted:
        patch, reads = api.patch, 0

        def get(self, kind, name):
            found, self.reads = api.get(kind, name), self.reads + 1
            if self.reads == 1:
                api.patch(kind, name, "", {"spec": {"taints": [{"key": "maintenance", "effect": "NoSchedule"}]}})
            return found

    with without("worker"):
        mark(Interrupted(), machine.name, {}, {HELD: "7"})
        assert machine.taints() == {"maintenance": None, HELD: "7"}


def test_a_guest_fills_a_lent_node_and_is_preempted_for_the_owner(site):
    owner, faculty = site.tenant(), site.tenant()
    visitors = site.tenant(faculty, cpu=1)
    theirs, mine = site.namespace(owner), site.namespace(visitors)
    machine = Machine(site).give(owner, lend_when_idle=True)
    site.set_quota(faculty, {"cpu": {"limit": 10}}, query="?priority_class=tenure-guest")
    guest = pod(mine, "guest", "8", priorityClassName="tenure-guest", terminationGracePeriodSeconds=86400)

    assert lands(site, guest) == machine.name
    assert live(site, guest)["spec"]["terminationGracePeriodSeconds"] == 120
    assert site.used(visitors) == "0"
    assert "cpu at priority tenure-guest" in site.refusal(pod(mine, "more", "3", priorityClassName="tenure-guest"))
    assert "cannot set nodeName" in site.refusal(pod(mine, "pin", priorityClassName="tenure-guest", nodeName="cpu-1"))

    assert lands(site, pod(theirs, "own", "4", held_only=True)) == machine.name
    assert live(site, guest) is None


def test_a_guest_cannot_lengthen_its_stay_and_leaves_when_lending_stops(site, without):
    owner, visitors = site.tenant(), site.tenant()
    name, machine = site.namespace(visitors), Machine(site).give(owner, lend_when_idle=True)
    site.set_quota(visitors, {"cpu": {"limit": 10}}, query="?priority_class=tenure-guest")
    slow, other = (pod(name, n, priorityClassName="tenure-guest", nodeSelector=machine.selector) for n in ("a", "b"))
    assert {lands(site, slow), lands(site, other)} == {machine.name}

    with without("nodes"):
        remove(site, slow, gracePeriodSeconds=86400)
        eventually(lambda: live(site, slow)["metadata"]["deletionGracePeriodSeconds"] == 120)
    site.call("PATCH", f"nodes/{machine.id}/", {"lend_when_idle": False})
    eventually(lambda: live(site, other) is None)


def test_no_disruption_budget_keeps_a_guest_from_a_borrower(site):
    owner, visitors = site.tenant(), site.tenant()
    name, machine = site.namespace(visitors), Machine(site).give(owner, lend_when_idle=True)
    site.set_quota(visitors, {"cpu": {"limit": 10}}, query="?priority_class=tenure-guest")
    lands(site, guest := pod(name, "guest", priorityClassName="tenure-guest", nodeSelector=machine.selector))
    site.admin.create(BUDGET, named("keep", name, spec={"minAvailable": 1, "selector": {}}))

    reaches(site, lease(site, [machine], site.tenant(), notice_seconds=3600), "active")
    assert live(site, guest) is None


def test_a_borrower_that_leaves_during_a_long_notice_hands_the_node_back(site):
    owner, borrower = site.tenant(), site.tenant()
    name, machine = site.namespace(borrower), Machine(site).give(owner)
    path = lease(site, [machine], borrower, seconds=86400, notice_seconds=7200)
    reaches(site, path, "active")
    lands(site, work := pod(name, "work", held_only=True))
    site.call("POST", f"{path}recall/", {})
    eventually(lambda: machine.taints() == {HELD: "nobody"})
    assert "deletionTimestamp" not in live(site, work)["metadata"]

    remove(site, work)
    reaches(site, path, "ended")


def test_detaching_takes_our_marks_off_and_ends_leases_but_touches_no_pod(site):
    """It comes last, as the cluster is gone afterwards."""
    owner, borrower = site.tenant(), site.tenant()
    name, machine = site.namespace(borrower), Machine(site, taints=[{"key": "gpu", "effect": "PreferNoSchedule"}])
    reaches(site, lease(site, [machine.give(owner, admin_labels={"rack": "r7"})], borrower), "active")
    lands(site, work := pod(name, "work", held_only=True))

    site.call("POST", "clusters/demo/detach/")
    eventually(lambda: site.send("GET", "clusters/demo/")[0] == 404)

    assert machine.taints() == {"gpu": None}
    labels = {key for node in site.admin.all(adapter.NODE) for key in node["metadata"]["labels"]}
    assert [key for key in labels if "tenure.internal" in key] == []
    assert "deletionTimestamp" not in live(site, work)["metadata"]
    assert len(site.call("GET", f"audit/?under={borrower}&action=lease.cancelled")["results"]) == 1
