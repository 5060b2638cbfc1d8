"""Most writes take only a part of the tree to the ledger. It must end up as if it had been given all of it."""

import contextlib
import random

import pytest
from django.utils import timezone

from tenants.lifecycle.tenants import move_tenant
from tenants.org.access import SYSTEM
from tenants.org.errors import RuleBroken, Unavailable
from tenants.org.models import Push, Tenant
from tenants.org.store import redis
from tenants.quota.ledger import layout, reader
from tenants.quota.models import Allocation, Source
from tenants.schedulers.models import Queueing
from tenants.sync import tasks
from tenants.sync.ledger import push_ledger
from tests.cast import pod


def held():
    keys = [key for key in redis().keys(layout.prefix("main") + "*") if redis().type(key) == b"hash"]
    return {
        key: {field: value for field, value in redis().hgetall(key).items() if field not in (b"stamp", b"changes")}
        for key in keys
    }


def dispatch_and_compare(campus):
    tasks._dispatch_once()
    by_parts = held()
    push_ledger(campus.cluster)
    assert by_parts == held()


@pytest.mark.parametrize("seed", range(3))
def test_any_history_of_writes_leaves_the_ledger_as_the_whole_tree_would(campus, seed):
    chance = random.Random(seed)
    campus.quota(campus.root, 40)
    campus.quota(campus.science, 30, 20)
    # As when a lease has ended: more is promised under Science than it has, so one child's figure scales another's.
    for tenant in (campus.physics, campus.chemistry, campus.vision):
        own = {"tenant": tenant, "cluster": campus.cluster, "resource": "cpu"}
        Allocation.objects.create(**own, guarantee=9000)
        Allocation.objects.create(**own, source=Source.BOOST, guarantee=9000)
    campus.sync(pod("vision", "a", "3"), pod("history", "b", "2"))
    Push.objects.all().delete()

    for number in range(40):
        tenant, other = chance.sample(list(Tenant.objects.order_by("pk")), 2)
        limit, guarantee = chance.choice([None, chance.randint(0, 40)]), chance.choice([0, chance.randint(0, 12)])
        with contextlib.suppress(RuleBroken, Unavailable):
            match chance.randrange(10):
                case 0:
                    campus.tenant(tenant, f"New {number}")
                case 1:
                    campus.namespace(tenant, f"new-{number}")
                case 2:
                    campus.person(f"new-{number}", "member", tenant)
                case 3 if tenant.parent_id:
                    move_tenant(actor=SYSTEM, tenant=tenant, parent=other)
                case _:
                    campus.quota(tenant, limit, guarantee, chance.choice(["cpu", "cpu", "count/jobs.batch"]))
        if chance.random() < 0.7:
            dispatch_and_compare(campus)


def test_a_write_to_one_tenant_reads_no_other_branch(campus):
    campus.sync()
    Push.objects.all().delete()
    Tenant.objects.filter(pk=campus.history.pk).update(name="Changed with no push")
    campus.quota(campus.vision, 3)
    tasks._dispatch_once()

    records = reader.read("main", [campus.vision.pk, campus.history.pk]).records
    assert (records[campus.vision.pk]["limits"], records[campus.history.pk]["name"]) == ({"cpu": 3000}, "History")


def test_a_lost_ledger_is_given_the_whole_tree(campus):
    Push.objects.all().delete()
    campus.quota(campus.vision, 3)
    dispatch_and_compare(campus)


def test_a_queueing_cluster_is_given_the_whole_tree(campus):
    queueing = {"scheduler": "kueue", "holder": "kueue", "steering_since": timezone.now(), "counted": True}
    Queueing.objects.create(cluster=campus.cluster, **queueing, outside={"optics": 1})
    campus.sync()
    Push.objects.all().delete()
    campus.quota(campus.vision, 3)
    dispatch_and_compare(campus)
