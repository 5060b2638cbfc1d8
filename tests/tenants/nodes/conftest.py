from datetime import timedelta

import pytest
from django.utils import timezone

from tenants.nodes import leases
from tenants.nodes.models import Node
from tenants.nodes.ownership import change_nodes
from tenants.org.access import SYSTEM
from tests.cast import acting


@pytest.fixture
def bought(campus):
    """Two nodes of 8 CPUs that Vision Lab owns."""
    nodes = [Node.objects.create(cluster=campus.cluster, name=f"gpu-{n}", allocatable={"cpu": 8000}) for n in (1, 2)]
    return change_nodes(actor=SYSTEM, nodes=nodes, owner=campus.vision, override=True)


@pytest.fixture
def ask(campus, bought):
    """History asks for the first node, from and until so many days from now."""
    now = timezone.now()

    def asking(start=0, end=10, **more):
        dates = {"starts_at": now + timedelta(days=start), "ends_at": now + timedelta(days=end)}
        usual = {"actor": acting(campus.historian), "nodes": bought[:1], "borrower": campus.history}
        return leases.ask(**usual | dates | more)

    return asking


@pytest.fixture
def running(campus, ask):
    def start(**more):
        lease = leases.approve(actor=acting(campus.leader), lease=ask(**more))
        leases.handed_over(lease.pk, "starting")
        lease.refresh_from_db()
        return lease

    return start
