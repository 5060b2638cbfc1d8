"""Routes of the pages for queueing schedulers, fairness and measured use."""

from portal.web.routing import BUTTON, FORM, PAGE, route
from portal.web.schedulers import importing, measured, operating

CLUSTER = "scheduling/<int:pk>/"

urlpatterns = [
    route(PAGE, "scheduling/", operating.overview, "scheduling"),
    route(FORM, f"{CLUSTER}scheduler/", operating.choose_scheduler, "scheduler-set"),
    route(PAGE, f"{CLUSTER}queues.yaml", operating.export_yunikorn, "export-yunikorn"),
    route(PAGE, f"{CLUSTER}kueue.yaml", operating.export_kueue, "export-kueue"),
    route(FORM, f"{CLUSTER}import/", importing.import_queues, "queues-import"),
    route(FORM, f"{CLUSTER}fairness/", operating.start_fairness, "fairness-start"),
    route(FORM, f"{CLUSTER}fairness/off/", operating.stop_fairness, "fairness-stop"),
    route(FORM, f"{CLUSTER}extender/", operating.start_extender, "extender-start"),
    route(BUTTON, f"{CLUSTER}extender/off/", operating.stop_extender, "extender-stop"),
    route(PAGE, "tenants/<int:pk>/measured/", measured.of_tenant, "tenant-measured"),
    route(PAGE, "namespaces/<int:pk>/measured/", measured.of_namespace, "namespace-measured"),
]
