"""What the tests of every call need to know about queueing schedulers. See `table.py`."""

from tenants.schedulers import measured
from tests.portal.api.table import ADMINS, EVERYONE, OPERATOR, OPERATORS, READERS, SEERS, Call

QUEUES = "partitions:\n- queues:\n  - name: batch\n    resources: {max: {vcore: 2}}\n"
IMPORT = "POST clusters/main/imports/yunikorn/?parent=$vision"
TABLE = [
    Call("GET clusters/main/scheduler/", OPERATORS, EVERYONE),
    Call("PATCH clusters/main/scheduler/", OPERATOR, EVERYONE, {"scheduler": "kueue"}),
    Call("GET clusters/main/exports/yunikorn/", OPERATORS, EVERYONE),
    Call("GET clusters/main/exports/kueue/", OPERATORS, EVERYONE),
    Call(IMPORT, ADMINS, SEERS, QUEUES, content_type="application/yaml"),
    Call(f"{IMPORT}&dry_run=true", ADMINS, SEERS, QUEUES, content_type="application/yaml"),
    Call("GET clusters/main/fairness/", OPERATORS, EVERYONE),
    Call("PATCH clusters/main/fairness/", OPERATOR, EVERYONE, {"enabled": True}),
    Call("GET clusters/main/fairness/preview/", OPERATORS, EVERYONE),
    Call("GET clusters/main/extender/", OPERATORS, EVERYONE),
    Call("POST clusters/main/extender/", OPERATOR, EVERYONE, status=201),
    Call("DELETE clusters/main/extender/", OPERATOR, EVERYONE, status=204),
    Call("GET tenants/$vision/measured/main/", READERS, SEERS),
    Call("GET namespaces/$namespace/measured/", SEERS),
]
ROWS = {}
USED = {"cpu": 250, "memory": 2**27}


def fill(campus):
    measured.store(campus.cluster, {}, dict.fromkeys(["vision", "optics", "history"], USED))
    return {}


def grow(campus, tenants):
    measured.store(campus.cluster, {}, dict.fromkeys(["vision", *(tenant.slug for tenant in tenants)], USED))
