"""Money as nodes and leases move it."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from tenants.budgets import charging
from tenants.nodes import leases
from tenants.nodes.models import Node
from tenants.nodes.ownership import change_nodes
from tenants.org.access import SYSTEM
from tenants.org.errors import RuleBroken
from tenants.sync.topics.budgets.tasks import holders_of
from tests.cast import acting
from tests.tenants.budgets.books import ran


@pytest.fixture
def buy(books, campus):
    node = Node.objects.create(cluster=campus.cluster, name="gpu-1", allocatable={"cpu": 8000})
    return lambda **paid: change_nodes(actor=SYSTEM, nodes=[node], owner=campus.vision, override=True, **paid)


def lease(campus, nodes, hours):
    terms = {"ends_at": timezone.now() + timedelta(hours=hours), "price_per_hour": Decimal(2)}
    asked = leases.ask(actor=acting(campus.historian), nodes=nodes, borrower=campus.history, **terms)
    return leases.approve(actor=acting(campus.leader), lease=asked)


def test_buying_a_node_debits_the_grant_or_does_not_happen(books, campus, buy):
    grant = books.grant(campus.vision, 9000, hardware_only=True)
    with pytest.raises(RuleBroken):
        buy(grant=grant, price=Decimal(9001))
    assert Node.objects.get().owner is None
    buy(grant=grant, price=Decimal(8000))
    assert books.figures(grant, "available") == "1000.00"


def test_a_priced_lease_commits_on_approval_pays_the_lender_and_makes_the_node_free(books, campus, buy):
    books.rate("cpu", "1")
    borrowing, lending, nodes = books.grant(campus.humanities, 300), books.grant(campus.vision, 50), buy()
    with pytest.raises(RuleBroken, match="does not have the funds"):
        lease(campus, nodes, 151)
    running = lease(campus, nodes, 100)
    assert books.figures(borrowing, "committed", "available") == ("200.00", "100.00")
    leases.handed_over(running.pk, "starting")
    books.at("2026-02-04")
    leases.end_early(actor=acting(campus.historian), lease=running)
    leases.handed_over(running.pk, "returning")
    assert books.figures(borrowing, "committed", "spent") == ("0.00", "144.00")
    assert books.figures(lending, "available") == "194.00"
    assert not campus.historian.notifications.filter(title__contains="run out").exists()

    times = "2026-02-03 23:00", "2026-02-04 02:00"
    books.record(ran("a", *times, "history", "gpu-1"), ran("b", *times, "vision", "gpu-1"))
    charging.charge(holders_of)
    assert books.totals("namespace") == {"history": "2.00", "vision": "1.00"}
