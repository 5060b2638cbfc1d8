"""What the observer and the workers do about nodes, where no API server is needed to see it."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from tenants.clusters.labels import GUEST
from tenants.namespaces.models import Mode, Namespace
from tenants.nodes import leases, occupancy, queries
from tenants.nodes.models import Node
from tenants.nodes.ownership import change_nodes
from tenants.org.access import SYSTEM
from tenants.sync.topics.nodes import occupants
from tests.cast import pod


def placed(namespace, name, node="gpu-1", grace=None, **spec):
    found = pod(namespace, name)
    found["spec"] |= {"nodeName": node} | spec
    found["metadata"]["deletionGracePeriodSeconds"] = grace
    return found


class Watch:
    """The observer's tap on pods, with a clock that the test moves."""

    def __init__(self, campus, monkeypatch):
        self.campus, self.now = campus, 0
        monkeypatch.setattr(occupants, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.tap = occupants.Occupants(SimpleNamespace(cluster=campus.cluster))

    def lists(self, *pods):
        Node.objects.update(due_at=None, stayers=[])
        self.tap.list_began()
        for found in pods:
            self.tap.saw(found, False)
        self.tap.list_ended()
        self.tap.run_once()

    def passes(self, hours):
        self.now += hours * 3600
        self.tap.run_once()

    def due(self):
        return [node.name for node in Node.objects.exclude(due_at=None)]


@pytest.fixture
def watch(campus, bought, monkeypatch):
    return Watch(campus, monkeypatch)


def test_each_hour_goes_to_whoever_used_the_node(campus, bought, running, watch):
    change_nodes(actor=SYSTEM, nodes=bought, lend_when_idle=True)
    guest, system = placed("history", "guest", priorityClassName=GUEST), placed("kube-system", "agent")
    for hours, pods in enumerate(([system], [system, guest], [guest, placed("vision", "own")]), 1):
        watch.lists(*pods)
        watch.passes(hours)
    running()
    watch.lists(placed("history", "borrowed"))
    watch.passes(4)
    assert list(queries.hours(bought).values()) == [
        {"idle": 1, "guest": 2, "owner": 3, "borrower": 4},
        {"idle": 10, "guest": 0, "owner": 0, "borrower": 0},
    ]


def test_no_hours_are_counted_while_blind_or_for_a_node_that_has_left(bought, watch):
    watch.lists()
    watch.passes(1)
    Node.objects.filter(name="gpu-2").update(present=False)
    watch.passes(0)
    watch.passes(2)
    watch.tap.went_blind()
    watch.passes(4)
    assert [spent["idle"] for spent in queries.hours(bought).values()] == [3, 1]


def test_a_new_owner_cannot_read_how_the_last_one_used_the_node(campus, bought, watch):
    watch.lists(placed("vision", "own"))
    watch.passes(1)
    change_nodes(actor=SYSTEM, nodes=bought[:1], owner=campus.history)
    assert list(queries.hours(bought)) == [bought[1].pk]


def test_a_node_that_takes_anothers_place_is_known_and_the_other_forgotten(campus, watch):
    old = Node.objects.create(cluster=campus.cluster, name="old")
    watch.lists(placed("vision", "early", node="new"))
    old.delete()
    Node.objects.create(cluster=campus.cluster, name="new")
    watch.passes(0)
    known = occupancy.read(campus.cluster.name, ["old", "new"])
    assert {node: [each.name for each in there] for node, there in known.items()} == {"new": ["early"]}


@pytest.mark.parametrize("more", [{}, {"priorityClassName": GUEST, "grace": 999}], ids=["trespasser", "slow guest"])
def test_pods_of_observed_and_system_namespaces_are_left_be(watch, more):
    Namespace.objects.filter(name="optics").update(mode=Mode.OBSERVE)
    watch.lists(
        placed("optics", "observed", **more),
        placed("kube-system", "agent", **more),
        placed("history", "enforced", node="gpu-2", **more),
    )
    assert watch.due() == ["gpu-2"]


def test_a_handover_moves_an_observed_namespaces_pods_too(campus, ask, watch):
    Namespace.objects.update(mode=Mode.OBSERVE)
    lease = leases.approve(actor=SYSTEM, lease=ask())
    watch.lists(placed("vision", "own"))
    assert [each.name for each in queries.blockers(SYSTEM, lease)] == ["own"]


def test_a_worker_is_called_as_soon_as_a_recalled_borrower_has_left(running, watch):
    lease = leases.recall(actor=SYSTEM, lease=running(notice_seconds=86400))
    assert lease.ends_at > timezone.now() + timedelta(hours=23)
    watch.lists(work := placed("history", "work"))
    assert watch.due() == []
    watch.tap.saw(work, True)
    watch.passes(0)
    assert watch.due() == ["gpu-1"]
