"""What the tests of every call need to know about nodes and leases. See `table.py`."""

from datetime import timedelta

from django.utils import timezone

from tenants.nodes import leases
from tenants.nodes.models import Node
from tenants.nodes.ownership import change_nodes
from tenants.org.access import SYSTEM
from tests.portal.api.table import ADMINS, ADMINS_ABOVE, EVERYONE, OPERATOR, READERS, Call

# Hardware is common knowledge. A team in Vision Lab lends it to one in Optics, and each learns the other's name.
ANYONE = EVERYONE - {"stranger"}
PARTIES, BORROWERS = READERS | {"outside"}, ADMINS_ABOVE | {"outside"}
SEE_OPTICS = {"operator", "reader", "dean", "head", "bursar", "outside"}


def in_days(days):
    return timezone.now() + timedelta(days=days)


ASKED = {
    "nodes": ["$node"],
    "borrower": "$borrower",
    "starts_at": in_days(50).isoformat(),
    "ends_at": in_days(51).isoformat(),
}
TABLE = [
    Call("GET nodes/", EVERYONE),
    Call("PATCH nodes/", ADMINS, ANYONE, {"nodes": ["$node"], "offered": True}),
    Call("GET nodes/$node/", ANYONE),
    Call("PATCH nodes/$node/", ADMINS, ANYONE, {"lend_when_idle": True}),
    Call("PATCH nodes/$node/", OPERATOR, ANYONE, {"asset_tag": "A-1"}),
    Call("PATCH nodes/$spare/", OPERATOR, ANYONE, {"owner": None}),
    Call("GET nodes/$node/pods/", ANYONE),
    Call("GET nodes/$node/hours/", READERS, ANYONE),
    Call("GET leases/", EVERYONE),
    Call("POST leases/", BORROWERS, SEE_OPTICS, ASKED, 201),
    Call("POST leases/?dry_run=true", BORROWERS, SEE_OPTICS, ASKED, 201),
    Call("GET leases/$lease/", PARTIES),
    Call("POST leases/$asked/approve/", ADMINS, PARTIES, {}),
    Call("POST leases/$asked/reject/", ADMINS, PARTIES, {}),
    Call("POST leases/$asked/cancel/", ADMINS | BORROWERS, PARTIES),
    Call("POST leases/$lease/extend/", ADMINS | BORROWERS, PARTIES, {"ends_at": in_days(9).isoformat()}),
    Call("POST leases/$lease/recall/", ADMINS, PARTIES),
    Call("POST leases/$lease/end/", BORROWERS, PARTIES),
    Call("GET leases/$lease/blockers/", PARTIES),
    Call("GET leases/$lease/estimate/", PARTIES),
]
ROWS = {"nodes": "node", "leases": "lease"}


def owned(campus, name, owner):
    node = Node.objects.create(cluster=campus.cluster, name=name, allocatable={"cpu": 8000})
    return change_nodes(actor=SYSTEM, nodes=[node], owner=owner, override=True)[0]


def leased(node, borrower, start=0, end=5):
    return leases.ask(actor=SYSTEM, nodes=[node], borrower=borrower, starts_at=in_days(start), ends_at=in_days(end))


def fill(campus):
    lender, borrower = campus.tenant(campus.vision, "Lender"), campus.tenant(campus.optics, "Borrower")
    node, spare = owned(campus, "node-1", lender), owned(campus, "node-2", lender)
    lease = leases.approve(actor=SYSTEM, lease=leased(node, borrower))
    leases.handed_over(lease.pk, "starting")
    leased(owned(campus, "node-3", campus.history), campus.humanities)
    return {"borrower": borrower, "node": node, "spare": spare, "lease": lease, "asked": leased(node, borrower, 20, 21)}


def grow(campus, tenants):
    for tenant in tenants[:30]:
        leases.approve(actor=SYSTEM, lease=leased(owned(campus, f"more-{tenant.pk}", tenant), campus.vision))
