"""Routes for queueing schedulers, fairness and measured use."""

from portal.api.conventions.routing import CLUSTER, TENANT, route
from portal.api.schedulers.fairness import Fairness
from portal.api.schedulers.measured import NamespaceUse, Placement, TenantUse
from portal.api.schedulers.queues import Schedulers

urlpatterns = [
    route(f"{CLUSTER}scheduler/", Schedulers, get="get_scheduler", patch="set_scheduler"),
    route(f"{CLUSTER}exports/yunikorn/", Schedulers, get="export_yunikorn"),
    route(f"{CLUSTER}exports/kueue/", Schedulers, get="export_kueue"),
    route(f"{CLUSTER}imports/yunikorn/", Schedulers, post="import_yunikorn"),
    route(f"{CLUSTER}fairness/", Fairness, get="get_fairness", patch="set_fairness"),
    route(f"{CLUSTER}fairness/preview/", Fairness, get="preview_fairness"),
    route(f"{CLUSTER}extender/", Placement, get="get_extender", post="start_extender", delete="stop_extender"),
    route(f"{TENANT}measured/<slug:cluster>/", TenantUse, get="get_tenant_measured_use"),
    route("namespaces/<int:id>/measured/", NamespaceUse, get="get_namespace_measured_use"),
]
