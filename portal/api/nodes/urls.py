"""Routes for nodes and leases."""

from portal.api.conventions.routing import route
from portal.api.nodes.inventory import Nodes
from portal.api.nodes.leases import Leases

NODE, LEASE = "nodes/<int:id>/", "leases/<int:id>/"

urlpatterns = [
    route("nodes/", Nodes, get="list_nodes", patch="change_nodes"),
    route(NODE, Nodes, get="get_node", patch="change_node"),
    route(f"{NODE}pods/", Nodes, get="list_node_pods"),
    route(f"{NODE}hours/", Nodes, get="list_node_hours"),
    route("leases/", Leases, get="list_leases", post="create_lease"),
    route(LEASE, Leases, get="get_lease"),
    route(f"{LEASE}approve/", Leases, post="approve_lease"),
    route(f"{LEASE}reject/", Leases, post="reject_lease"),
    route(f"{LEASE}extend/", Leases, post="extend_lease"),
    route(f"{LEASE}recall/", Leases, post="recall_lease"),
    route(f"{LEASE}end/", Leases, post="end_lease"),
    route(f"{LEASE}cancel/", Leases, post="cancel_lease"),
    route(f"{LEASE}blockers/", Leases, get="list_lease_blockers"),
    route(f"{LEASE}estimate/", Leases, get="get_lease_estimate"),
]
