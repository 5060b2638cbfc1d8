"""Whether the cluster's own DaemonSets would survive our taint."""

import json
import shlex
from collections.abc import Collection

from tenants.clusters.adapter import ClusterError, Kind
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.nodes import placement
from tenants.nodes.models import Node
from tenants.org.errors import RuleBroken, Unavailable

DAEMON_SET = Kind("apps/v1", "DaemonSet", "daemonsets")
MOST_NAMED = 10


class ShutOut(RuleBroken):
    """DaemonSets would not tolerate the taint. Each of `commands` mends one."""

    def __init__(self, commands: list[str]) -> None:
        self.commands = commands[:MOST_NAMED]
        self.cause = (
            f"{len(commands)} of the cluster's DaemonSets would not tolerate the owner's taint, so could not start "
            "there again. Mend them as follows, or override."
        )
        super().__init__("\n".join([self.cause, *self.commands]), field="owner")


def _holds(need: Object, values: dict[str, str]) -> bool:
    value, allowed = values.get(need["key"]), need.get("values", ())
    answers = {"In": value in allowed, "NotIn": value not in allowed, "DoesNotExist": value is None}
    # Gt and Lt are taken to match wherever the label is: a needless warning does less harm than a missed one.
    return answers.get(need["operator"], value is not None)


def runs_on(spec: Object, node: Node) -> bool:
    labels = node.own_labels | node.marks
    # The DaemonSet controller tolerates Kubernetes' own condition taints by itself.
    barriers = [
        taint
        for taint in node.own_taints
        if taint["effect"] != "PreferNoSchedule" and not taint["key"].startswith("node.kubernetes.io/")
    ]
    return (
        spec.get("nodeSelector", {}).items() <= labels.items()
        and all(any(placement.tolerates(t, taint) for t in spec.get("tolerations", ())) for taint in barriers)
        and any(
            all(_holds(need, labels) for need in term.get("matchExpressions", ()))
            and all(_holds(need, {"metadata.name": node.name}) for need in term.get("matchFields", ()))
            for term in placement.required_terms(spec) or [{}]
        )
    )


def _mending(daemon_set: Object) -> str | None:
    present = daemon_set["spec"]["template"]["spec"].get("tolerations", [])
    missing = [
        {"key": key, "operator": "Exists", "effect": "NoSchedule"}
        for key in placement.TAINT_KEYS
        if not any(placement.tolerates(t, {"key": key, "value": "any holder", "effect": "NoSchedule"}) for t in present)
    ]
    patch = json.dumps({"spec": {"template": {"spec": {"tolerations": present + missing}}}}, separators=(",", ":"))
    where = "-n", daemon_set["metadata"]["namespace"], "patch", "daemonset", daemon_set["metadata"]["name"]
    return shlex.join(["kubectl", *where, "--type=merge", "-p", patch]) if missing else None


def check(cluster: Cluster, nodes: Collection[Node]) -> None:
    try:
        daemon_sets = api_of(cluster).all(DAEMON_SET)
    except ClusterError as error:
        raise Unavailable(f"The DaemonSets of {cluster} cannot be checked. Retry, or override: {error}") from error
    tenants = set(cluster.namespaces.filter(is_foreign=False).values_list("name", flat=True))
    commands = [
        command
        for found in daemon_sets
        if found["metadata"]["namespace"] not in tenants
        and (command := _mending(found))
        and any(runs_on(found["spec"]["template"]["spec"], node) for node in nodes)
    ]
    if commands:
        raise ShutOut(commands)
