"""Routes of the pages for nodes and leases."""

from portal.web.nodes import detail, inventory, leases, leasing, owning
from portal.web.routing import FORM, PAGE, route

urlpatterns = [
    route(PAGE, "nodes/", inventory.all_nodes, "nodes"),
    route(PAGE, "nodes/mine/", inventory.mine, "nodes-mine"),
    route(PAGE, "nodes/offers/", inventory.offers, "nodes-offers"),
    route(FORM, "nodes/assign/", owning.assign, "nodes-assign"),
    route(PAGE, "nodes/assigned/", owning.assigned, "nodes-assigned"),
    route(PAGE, "nodes/<int:pk>/", detail.page, "node"),
    route(FORM, "nodes/<int:pk>/lend/", owning.lend, "node-lend"),
    route(FORM, "nodes/<int:pk>/lease/", leasing.ask, "lease-new"),
    route(PAGE, "tenants/<int:pk>/nodes/", inventory.of_tenant, "tenant-nodes"),
    route(PAGE, "leases/", leases.timeline, "leases"),
    route(PAGE, "leases/mine/", leases.on_home, "leases-on-home"),
    route(PAGE, "leases/<int:pk>/", leases.page, "lease"),
    route(PAGE, "leases/<int:pk>/handover/", leases.handover, "lease-handover"),
    route(FORM, "leases/<int:pk>/approve/", leasing.approve, "lease-approve"),
    route(FORM, "leases/<int:pk>/reject/", leasing.reject, "lease-reject"),
    route(FORM, "leases/<int:pk>/extend/", leasing.extend, "lease-extend"),
    route(FORM, "leases/<int:pk>/recall/", leasing.recall, "lease-recall"),
    route(FORM, "leases/<int:pk>/give-back/", leasing.give_back, "lease-give-back"),
    route(FORM, "leases/<int:pk>/cancel/", leasing.cancel, "lease-cancel"),
]
