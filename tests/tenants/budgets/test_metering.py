"""From what the watch hears to usage records. A core costs one a second here."""

import pytest

from tenants.budgets import calendar, closing, metering
from tenants.budgets.models import Gap, Line, Meter, Usage
from tenants.clusters.models import Cluster
from tenants.lifecycle.tenants import move_namespace
from tenants.org.access import SYSTEM
from tenants.sync.topics.budgets.tap import MeterTap
from tests.cast import pod
from tests.tenants.budgets.books import berlin, second

T0 = second("2026-03-02 10:00")


def stamp(offset):
    return f"{calendar.moment(T0 + offset):%Y-%m-%dT%H:%M:%SZ}"


def bound(name, at=0, cpu="1", namespace="vision", finished=None, deadline=None, **spec):
    found = pod(namespace, name, cpu)
    found["metadata"] |= {"creationTimestamp": stamp(-500)} | (
        {"deletionTimestamp": stamp(deadline)} if deadline else {}
    )
    found["spec"] |= {"nodeName": "node-1", **spec}
    conditions = [{"type": "PodScheduled", "status": "True", "lastTransitionTime": stamp(at)}]
    found["status"] = {"phase": "Running", "conditions": conditions}
    if finished:
        state = {"terminated": {"finishedAt": stamp(finished)}}
        found["status"] |= {"phase": "Succeeded", "containerStatuses": [{"name": "main", "state": state}]}
    return found


class Watch:
    def __init__(self, books):
        self.books = books

    def start(self, at, *listed):
        """A new observer."""
        self.tap = MeterTap("main", "pods")
        self.relist(at, *listed)

    def relist(self, at, *listed):
        self.books.clock.move_to(T0 + at)
        self.tap.list_began()
        for found in listed:
            self.tap.saw(found, deleted=False)
        self.tap.list_ended()
        self.tap.flush()

    def see(self, at, found, deleted=False):
        self.books.clock.move_to(T0 + at)
        self.tap.saw(found, deleted)

    def cost(self, at, by="resource"):
        self.books.clock.move_to(T0 + at)
        self.tap.flush()
        self.books.charge()
        totals = self.books.totals(by)
        return totals.get("cpu") if by == "resource" else totals


@pytest.fixture
def watch(books):
    books.rate("cpu", "3600")
    made = Watch(books)
    made.start(0)
    return made


def test_a_pod_is_charged_from_binding_as_it_runs_and_up_to_its_own_end(watch):
    watch.see(12, bound("a", at=10))
    assert watch.cost(40) == "30.00"
    watch.see(45, bound("a", at=10, finished=38))
    assert watch.cost(100) == "28.00"
    watch.see(200, bound("a", at=10, finished=38), deleted=True)
    assert watch.cost(300) == "28.00"


def test_a_resize_cuts_the_record(watch):
    for at, cpu in ((0, "1"), (10, "3"), (20, "3"), (30, "2")):
        watch.see(at, bound("a", cpu=cpu))
    watch.see(35, bound("a", cpu="2"), deleted=True)
    assert watch.cost(99) == "80.00"
    assert Usage.objects.count() == 3


def test_a_deleted_pod_on_a_lost_node_ends_with_its_grace(watch):
    watch.see(0, bound("a"))
    watch.see(10, bound("a", deadline=40))
    assert (watch.cost(20), watch.cost(500)) == ("20.00", "40.00")


def test_guests_are_listed_and_cost_nothing(watch):
    watch.see(0, bound("a", priorityClassName="tenure-guest"))
    assert watch.cost(60, "treatment") == {"guest": "0.00"}


def test_restarts_charge_nothing_twice(watch):
    pods = bound("a"), bound("b", finished=5)
    for at in (10, 20, 20, 30):
        watch.start(at, *pods)
    assert (watch.cost(30), Usage.objects.count()) == ("35.00", 2)


def test_blind_time_is_recovered_from_timestamps_and_otherwise_a_gap(watch):
    for name in ("stays", "ends", "vanishes"):
        watch.see(0, bound(name))
    assert watch.cost(10) == "30.00"
    watch.start(100, bound("stays"), bound("ends", finished=50), bound("brief", at=60, finished=67))
    assert watch.cost(100) == f"{100 + 50 + 10 + 7}.00"
    assert list(Gap.objects.values_list("starts", "ends", "lost")) == [(T0 + 10, T0 + 100, 1)]


def test_nothing_is_charged_for_time_in_which_a_dead_watch_looked_alive(watch, books):
    watch.see(0, bound("a"))
    assert watch.cost(100) == "100.00"
    watch.tap.went_blind()
    watch.cost(400)
    now = berlin("2026-03-02 10:10")
    [gap] = closing.review(Line.objects.all(), now.date().replace(day=1), now).gaps
    assert (gap.starts_at.timestamp(), gap.ends_at) == (T0 + 75, None)
    watch.relist(600)
    assert watch.cost(600) == "75.00"


@pytest.mark.parametrize(("before", "after"), ["14", "41"])
def test_a_resize_that_nobody_saw_is_charged_at_the_smaller_size(watch, before, after):
    watch.see(0, bound("a", cpu=before))
    watch.cost(10)
    watch.start(100, bound("a", cpu=after))
    assert watch.cost(110) == "140.00"


def test_use_follows_a_namespace_that_moves_from_then_on(watch, books, campus):
    watch.see(0, bound("a"))
    watch.cost(10)
    books.clock.move_to(T0 + 25)
    move_namespace(actor=SYSTEM, namespace=campus.vision_ns, tenant=campus.history)
    assert watch.cost(100, "tenant_name") == {"Vision Lab": "25.00", "History": "75.00"}


def test_a_namespace_is_metered_only_once_it_is_ours(watch, books, campus):
    watch.see(0, bound("a", namespace="legacy"))
    assert watch.cost(30) is None
    campus.namespace(campus.vision, "legacy")
    assert watch.cost(50) == "20.00"


def test_what_was_heard_is_kept_while_the_database_is_down(watch, monkeypatch):
    watch.see(0, bound("a"))
    watch.see(7, bound("a"), deleted=True)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(metering, "lock_tree", lambda: 1 / 0)
        watch.cost(10)
    assert watch.cost(60) == "7.00"


def test_a_replaced_observer_writes_nothing(watch):
    old = watch.tap
    watch.start(10)
    old.saw(bound("a"), deleted=False)
    with pytest.raises(metering.Replaced):
        old.flush()
    assert not Usage.objects.exists()


def test_an_idle_meter_only_reads(watch, books, django_assert_num_queries):
    watch.see(0, bound("dns", namespace="kube-system"))
    watch.tap.flush()
    books.clock.move_to(T0 + 3)
    with django_assert_num_queries(1):
        watch.tap.flush()


def test_removing_a_cluster_ends_what_ran_there_and_keeps_what_was_free(watch, books, campus):
    books.holders = {"node-1": [[T0, T0 + 4, campus.physics.pk]]}
    watch.see(0, bound("a"))
    assert watch.cost(10) == "6.00"
    Cluster.objects.update(name="another")
    metering.retire()
    books.holders = {}
    books.grant(campus.vision, 100, starts="2026-03-01")
    books.charge()
    assert (books.totals("treatment"), Usage.objects.get().ends) == ({"grant": "6.00", "held": "0.00"}, T0 + 10)
    assert Meter.objects.get().reader == ""


def test_a_node_that_is_forgotten_stays_free_for_the_time_that_it_was_held(watch, books, campus):
    books.holders = {"node-1": [[T0, 2**40, campus.vision.pk]]}
    watch.see(0, bound("a"))
    assert watch.cost(10) == "0.00"
    books.holders = {}
    assert (watch.cost(20), watch.cost(30)) == ("0.00", "10.00")


def test_a_claim_is_charged_from_binding_at_the_rate_of_its_class_or_else_of_storage(books):
    books.rate("storage", "3600")
    books.rate("fast.storageclass.storage.k8s.io/requests.storage", "7200")
    books.clock.move_to(T0 + 20)
    tap, written = MeterTap("main", "persistentvolumeclaims"), [{"subresource": "status", "time": stamp(10)}]
    tap.list_began()
    for name, phase in (("fast", "Bound"), ("slow", "Bound"), ("waiting", "Pending")):
        metadata = {"uid": name, "name": name, "namespace": "vision", "managedFields": written}
        spec = {"storageClassName": name, "resources": {"requests": {"storage": "2Gi"}}}
        tap.saw({"metadata": metadata, "spec": spec, "status": {"phase": phase}}, deleted=False)
    tap.list_ended()
    tap.flush()
    books.charge()
    assert {key[:4]: total for key, total in books.totals("resource").items()} == {"fast": "40.00", "slow": "20.00"}


def test_a_pod_that_had_failed_before_its_namespace_was_adopted_costs_nothing(watch, campus):
    rejected = bound("a", at=-100, namespace="legacy")
    rejected["status"]["phase"] = "Failed"  # by the kubelet, so no container says when
    watch.relist(5, rejected)
    campus.namespace(campus.vision, "legacy")
    watch.cost(500)
    watch.relist(510, rejected)
    assert watch.cost(510) is None
