from decimal import Decimal

from tenants.nodes.models import Lease
from tenants.nodes.ownership import change_nodes
from tenants.org.access import SYSTEM
from tests.portal.api.callers import calling
from tests.portal.api.nodes.routes import in_days, owned


def asking(campus, node):
    dates = {"starts_at": in_days(1).isoformat(), "ends_at": in_days(2).isoformat()}
    return dates | {"nodes": [node.pk], "borrower": campus.history.pk}


def test_a_dry_run_gives_the_price_and_stores_nothing(campus):
    node = owned(campus, "gpu-1", campus.vision)
    change_nodes(actor=SYSTEM, nodes=[node], offered=True, price_per_hour=Decimal(2))
    answer = calling(campus.historian).create("leases/?dry_run=true", **asking(campus, node))
    assert (answer, Lease.objects.count()) == ({"price": "48.00", "at_rates": None}, 0)


def test_the_lender_is_null_to_another_branch_until_it_approves(campus):
    borrower = calling(campus.historian)
    lease = borrower.create("leases/", **asking(campus, owned(campus, "gpu-1", campus.vision)))
    assert (lease["lender"], lease["lender_name"]) == (None, None)
    calling(campus.leader).expect(200, "POST", f"leases/{lease['id']}/approve/")
    assert borrower.get(f"leases/{lease['id']}/")["lender_name"] == "Vision Lab"
