"""Rows of the table of roles by routes, for queueing schedulers."""

from tenants.org.access import SYSTEM
from tenants.schedulers import actions, measured
from tests.portal.web.routes import OPERATOR, READERS, SEERS, Route
from tests.portal.web.sources.routes import Upload

QUEUES = Upload(b"partitions:\n- queues:\n  - name: batch\n    resources: {max: {vcore: 2}}\n")
ELSEWHERE = {"yunikorn_namespace": "batch", "yunikorn_policy_group": "queues"}
ROUTES = {
    "scheduling": Route("", OPERATOR),
    "scheduler-set": Route("cluster", OPERATOR, body=ELSEWHERE),
    "export-yunikorn": Route("cluster", OPERATOR, is_page=False),
    "export-kueue": Route("cluster", OPERATOR, is_page=False),
    "queues-import": Route("cluster", OPERATOR, body={"file": QUEUES, "parent": "@root", "partition": "default"}),
    "fairness-start": Route("cluster", OPERATOR, body={"shares": "30"}),
    "fairness-stop": Route("cluster", OPERATOR, body={}),
    "extender-start": Route("cluster", OPERATOR, body={}),
    "extender-stop": Route("cluster", OPERATOR, body={}, is_button=True),
    "tenant-measured": Route("vision", READERS, SEERS, is_page=False),
    "namespace-measured": Route("vision_ns", SEERS, SEERS, is_page=False),
}


def prepare(scene):
    actions.set_fairness(actor=SYSTEM, cluster=scene.cluster, enabled=True)
    actions.start_extender(actor=SYSTEM, cluster=scene.cluster)
    used = {"cpu": 250, "memory": 2**27}
    measured.store(scene.cluster, {}, dict.fromkeys(["vision", "vision-data", "optics", "history"], used))
