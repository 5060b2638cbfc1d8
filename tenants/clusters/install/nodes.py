"""What Tenure's account needs for placing pods on owned nodes, and the guests' priority class."""

from tenants.clusters.adapter import PRIORITY_CLASS, RBAC
from tenants.clusters.install.parts import binding, plain, rule
from tenants.clusters.labels import GUEST, Object


def objects() -> list[Object]:
    rights = [
        rule("", "nodes", "patch"),
        rule("", "pods/eviction", "create"),
        rule("", "pods", "delete"),
        rule("apps", "daemonsets", "list"),
    ]
    about = "Runs on other groups' idle nodes, free of charge, and is preempted when they need them."
    guests = {"value": -100, "preemptionPolicy": "Never", "description": about}
    return [
        plain(PRIORITY_CLASS.api_version, PRIORITY_CLASS.name, GUEST, None, **guests),
        plain(RBAC, "ClusterRole", "tenure-nodes", rules=rights),
        binding("tenure-nodes"),
    ]
